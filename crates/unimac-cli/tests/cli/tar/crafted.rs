//! Archives that no tar would write, made block by block. GNU tar and bsdtar say what they hold.

use fastrand::Rng;

use crate::{Run, Scene};

const POSIX: &[u8] = b"ustar\x0000";
const GNU: &[u8] = b"ustar  \0";
/// The file `s` has a hole, these bytes, and another hole.
const RUN: [u8; 512] = [b'r'; 512];

/// A header and what follows it.
#[derive(Clone)]
struct Part {
    flag: u8,
    name: String,
    link: &'static str,
    prefix: &'static str,
    magic: &'static [u8],
    size: usize,
    data: Vec<u8>,
}

impl std::fmt::Debug for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { flag, name, link, prefix, magic, size, data } = self;
        let (magic, start) = (magic.escape_ascii(), data[..data.len().min(30)].escape_ascii());
        write!(f, "{:?} {prefix:?} {name:?} -> {link:?} {magic} {size} {start}", *flag as char)
    }
}

fn part(flag: u8, name: &str, data: impl Into<Vec<u8>>) -> Part {
    let (name, data) = (name.into(), data.into());
    Part { flag, name, link: "", prefix: "", magic: POSIX, size: data.len(), data }
}

fn pax(flag: u8, records: &[&str]) -> Part {
    let framed = records.iter().map(|record| {
        let framed = |len: usize| format!("{len} {record}\n");
        (0..).map(framed).enumerate().find(|(len, text)| *len == text.len()).unwrap().1
    });
    part(flag, "pax", String::from_iter(framed))
}

fn blocks(parts: &[Part]) -> Vec<u8> {
    let mut all = Vec::new();
    for Part { flag, name, link, prefix, magic, size, data } in parts {
        let mut header = [0; 512];
        let numbers =
            format!("{:07o}\0{1:07o}\0{1:07o}\0{size:011o}\0{1:011o}\0        ", 0o755, 0);
        let fields = [(0, name.as_str()), (100, &numbers), (157, link), (345, prefix)];
        for (at, bytes) in
            fields.map(|(at, text)| (at, text.as_bytes())).into_iter().chain([(257, *magic)])
        {
            header[at..][..bytes.len()].copy_from_slice(bytes);
        }
        header[156] = *flag;
        let sum = format!("{:06o}\0", header.iter().map(|&byte| u32::from(byte)).sum::<u32>());
        header[148..155].copy_from_slice(sum.as_bytes());
        all.extend(header.iter().chain(data));
        all.resize(all.len().next_multiple_of(512), 0);
    }
    all
}

fn whole_s() -> Vec<u8> {
    [[0; 512], RUN, [0; 512]].concat()
}

/// `s` in version 0.1.
fn sparse(map: &str, data: &[u8]) -> Vec<Part> {
    let count = format!("GNU.sparse.numblocks={}", map.split(',').count() / 2);
    let records = ["GNU.sparse.size=1536", &count, &format!("GNU.sparse.map={map}")];
    vec![pax(b'x', &records), part(b'0', "s", data)]
}

/// The ways to store each path of the tree, the plainest first.
fn sound() -> [Vec<Vec<Part>>; 5] {
    let good = |name| part(b'0', name, "good");
    let link = |flag, name, link| Part { link, ..part(flag, name, "") };
    let inside = [&b"2\n512\n512\n1536\n0\n"[..], &[0; 495], &RUN].concat();
    let version_1 =
        ["major=1", "minor=0", "name=s", "realsize=1536"].map(|it| format!("GNU.sparse.{it}"));
    [
        vec![
            vec![part(b'5', "d/", "")],
            vec![Part { size: 700, ..part(b'5', "./d", "") }],
            vec![Part { magic: b"", ..part(0, "d/", "") }],
            vec![pax(b'g', &["comment=all"]), part(b'5', "d", "")],
        ],
        vec![
            vec![good("d/a")],
            vec![Part { prefix: "d", ..good("a") }],
            vec![Part { prefix: "x", magic: GNU, ..good("d/a") }],
            vec![part(b'L', "long", "d/a\0"), good("x")],
            vec![pax(b'x', &["comment=\n9 path=x\n", "path=d/a"]), good("x")],
            vec![pax(b'x', &["size=4"]), Part { size: 0, ..good("d/a") }],
        ],
        vec![
            vec![good("h")],
            vec![link(b'1', "h", "d/a")],
            vec![pax(b'x', &["linkpath=./d/a"]), link(b'1', "h", "x")],
        ],
        vec![vec![link(b'2', "l", "h")], vec![part(b'K', "long", "h"), link(b'2', "l", "x")]],
        vec![
            vec![part(b'0', "s", whole_s())],
            sparse("512,512,1536,0", &RUN),
            vec![pax(b'x', &version_1.each_ref().map(String::as_str)), part(b'0', "x", inside)],
        ],
    ]
}

fn scene() -> Scene {
    let scene = Scene::new();
    scene.write("good/s", whole_s());
    scene.write("good/d/a", "good");
    scene.shell("cp good/d/a good/h && ln -s h good/l && $U tag good -m m").is(0);
    scene
}

fn verify(scene: &Scene, parts: &[Part]) -> Run {
    scene.write("t.tar", [blocks(parts), vec![0; 1024]].concat());
    scene.run("verify --tar t.tar -m m")
}

/// Whether GNU tar and bsdtar both make the tree of the last archive.
fn unpacks_right(scene: &Scene) -> bool {
    let script =
        "for tar in tar bsdtar; do rm -rf out; mkdir out; $tar xf t.tar -C out >/dev/null 2>&1
        diff -r --no-dereference good out >/dev/null 2>&1 || exit 1; done";
    scene.shell(script).status == Some(0)
}

/// Changes one thing about a sound archive.
fn disturb(parts: &mut Vec<Part>, rng: &mut Rng) {
    let (at, other) = (rng.usize(..parts.len()), parts[rng.usize(..parts.len())].clone());
    let name =
        rng.choice(["d", "d/", "d/a", "d/a/", "d/a/.", "h", "l", "s", "x", ".", ""]).unwrap();
    let size = rng.choice([0, 4, 512, 1024]).unwrap();
    let records = [
        format!("path={name}"),
        format!(" path={name}"),
        format!("linkpath={name}"),
        format!("size={size}"),
        format!("GNU.sparse.name={name}"),
        format!("GNU.sparse.realsize={size}"),
        format!("SCHILY.realsize={size}"),
        "mtime=1.5".into(),
    ];
    match rng.u8(..11) {
        0 => parts[at].flag = rng.choice(*b"\x00012567DSVxXgLKA").unwrap(),
        1 => parts[at].size = size,
        2 => parts[at].name = name.into(),
        3 => parts[at].link = name,
        4 => parts[at].prefix = name,
        5 => parts[at].magic = rng.choice([POSIX, GNU, b"", b"ustar 00"]).unwrap(),
        6 => parts.insert(at, other),
        7 => parts.insert(at, part(rng.choice(*b"LKV").unwrap(), "long", name)),
        // Another member, where a reader may or may not look for one.
        8 => {
            let hidden = blocks(&[part(b'0', "d/a", "evil")]);
            (parts[at].size, parts[at].data) = (hidden.len(), hidden);
        }
        _ => parts.insert(at, pax(rng.choice(*b"xxg").unwrap(), &[&rng.choice(records).unwrap()])),
    }
}

#[test]
#[ignore = "needs GNU tar and bsdtar"]
fn an_archive_passes_only_if_both_tars_unpack_the_tree() {
    let (scene, sound, mut odd_passes, mut wrong) = (scene(), sound(), 0, Vec::new());
    let seeds = std::env::var("UNIMAC_SEEDS").map_or(400, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let mut parts = sound.each_ref().map(|ways| rng.choice(ways).unwrap().clone()).concat();
        let changes = if seed < 40 { 0 } else { rng.u8(1..3) };
        (0..changes).for_each(|_| disturb(&mut parts, &mut rng));
        let run = verify(&scene, &parts);
        if changes == 0 || run.status != Some(1) {
            odd_passes += u64::from(changes > 0);
            if run.status != Some(0) || !unpacks_right(&scene) {
                println!("{seed}: {parts:#?}\n{}{}", run.out, run.err);
                wrong.push(seed);
            }
        }
    }
    assert_eq!(wrong, [0; 0]);
    assert!(odd_passes > seeds / 20, "{odd_passes}");
}

#[test]
fn what_tars_disagree_on_is_named() {
    let scene = scene();
    let file = || part(b'0', "s", whole_s());
    let gnu_headers = Vec::from_iter(
        sparse("512,512,1536,0", &RUN).into_iter().map(|it| Part { magic: GNU, ..it }),
    );
    for (last, why) in [
        (vec![pax(b'g', &["path=x"]), file()], "a global header"),
        (vec![pax(b'x', &["path=x"]), pax(b'x', &["mtime=1"]), file()], "no member of its own"),
        (vec![pax(b'x', &["path=s"]), part(b'L', "long", "x"), file()], "two names"),
        (vec![pax(b'x', &["path=s\0x"]), file()], "zero byte"),
        (vec![part(b'x', "pax", "99 path=s\n"), file()], "pax record is garbled"),
        (vec![Part { flag: b'A', ..file() }], "unknown type"),
        (vec![Part { name: "s/.".into(), ..file() }], "has the name of one"),
        (vec![Part { flag: b'1', link: "h", ..file() }], "has a size"),
        (vec![pax(b'x', &["linkpath=h"]), part(b'1', "s", "")], "names no target"),
        (sparse("512,512", &RUN), "ends before the file"),
        (sparse("512,12,524,500,1536,0", &RUN), "ends inside a block"),
        (sparse("512,512,1536,0", &[RUN, RUN].concat()), "map of a sparse file is garbled"),
        (gnu_headers, "header of another format"),
    ] {
        let first = sound()[..4].iter().flat_map(|ways| ways[0].clone()).collect();
        verify(&scene, &[first, last].concat()).is(1).says(why);
    }
}

#[test]
fn an_archive_that_is_also_a_compressed_file_fails() {
    let (scene, plain) = (scene(), sound().map(|ways| ways[0].clone()).concat());
    let first = Part { name: "BZh91AY&SY".into(), ..pax(b'g', &[]) };
    verify(&scene, &plain).is(0);
    verify(&scene, &[vec![first], plain].concat()).is(1).says("begins like a compressed file");
}
