//! `tag --check-list` and `export`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::{MANIFEST, Run, Scene};

/// Of `alpha`, by GNU coreutils.
const MD5: &str = "2c1743a391305fbf367df8e4f069f9f9";
const SHA256: &str = "8ed3f6ad685b959ead7022518e1af76cd816f8e8ec7ccdda1ed4018e8f2223f8";
/// By xxhsum.
const XXH32: u32 = 0x540493c8;

fn mhl_1(digests: &str) -> String {
    let file = "<file>s&#117;b<![CDATA[/a]]></file>";
    format!(
        "<?xml version='1.0'?>\n<hashlist version='1.1'><hash>{file}{digests}</hash></hashlist>\n"
    )
}

fn check(scene: &Scene, name: &str, list: impl AsRef<[u8]>) -> Run {
    scene.write(name, list);
    let run = scene.run(&format!("tag tree --check-list {name}"));
    assert_eq!(
        std::fs::remove_file(scene.path(MANIFEST)).is_ok(),
        run.status == Some(0),
        "{run:#?}"
    );
    // The tree is to be as if it had never been tagged.
    ["tree/.unimac", ".local"]
        .iter()
        .for_each(|name| _ = std::fs::remove_dir_all(scene.path(name)));
    run
}

fn with_odd_names() -> Scene {
    let scene = Scene::new();
    let names: [&[u8]; 8] = [
        b" lead",
        b"trail ",
        b"*star",
        b"-",
        b"back\\slash",
        b"new\nline\r",
        b"a) = b,c",
        b"\xff%0A",
    ];
    names
        .iter()
        .for_each(|name| scene.write(scene.path("tree").join(OsStr::from_bytes(name)), name));
    scene
}

#[test]
fn every_form_of_line_is_read_however_it_was_saved() {
    let scene = Scene::new();
    scene.write("tree/sub/a", "alpha");
    let signed = |lines: &str| {
        format!(
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{lines}-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
        )
    };
    for list in [
        format!("{MD5}  a\n"),
        format!("{MD5} ./sub/a"),
        format!("\u{feff}; comment\r\n\r\n# more\r\n{} *sub\\a \r\n", SHA256.to_uppercase()),
        format!("MD5 (a) = {MD5}\nSHA2-256(a)= {SHA256}\n{MD5}  a\n"),
        format!(
            "%%%% HASHDEEP-1.0\n%%%% size,md5,tiger,filename\n## x\n5,{MD5},00,{}\n",
            scene.path("tree/a").display()
        ),
        signed(&format!("{MD5}  a\n")),
        format!("; TeraCopy\n{} ?MD5*sub\\a\r\n{SHA256} ?SHA256*sub\\a\r\n", MD5.to_uppercase()),
        "; SFV\r\nsub\\a   D0E0396A \r\n\"sub/a\"\td0e0396a".into(),
        "328085594 5 a\n".into(),
        // As `cksum --base64` writes them since coreutils 9.2.
        "MD5 (a) = LBdDo5EwX782ffjk8Gn5+Q==\nLBdDo5EwX782ffjk8Gn5+Q==  a\n".into(),
        "XXH3_be6903b5f625ab5a  a\n".into(),
        mhl_1("<xxhash64>4858da1d01e158c7</xxhash64><xxhash64be>c758e1011dda5848</xxhash64be>"),
        mhl_1(&format!("<size>5</size><md5>\n{MD5}\n</md5><xxhash>{XXH32}</xxhash>")),
    ] {
        check(&scene, "list", &list).is(0).says("agrees with 1 file, and does not name 5 more");
        check(&scene, "list", Vec::from_iter(list.encode_utf16().flat_map(u16::to_le_bytes))).is(0);
    }
    check(&scene, "list", signed(&format!("{MD5}  a\n"))).says("is not checked");
    for (list, why) in [
        ("# nothing\n".into(), "is empty"),
        (format!("{MD5}  a\nhello world\n"), "not understood at line 2"),
        (format!("{MD5}\na\n"), "not understood at line 2"),
        (format!("{MD5}\n{MD5}  a\n"), "has mail wrapped it?"),
        (format!("{MD5}\n"), "none is named like the list"),
        (format!("{MD5}  a\nb D0E0396A\n"), "another form than the lines before it"),
        (format!("TIGER (a) = {MD5}\n"), "knows no TIGER"),
        (format!("{MD5} ?QUICKXOR*a\n"), "knows no QUICKXOR"),
        (format!("SHA256 (a) = {MD5}\n"), "no SHA256 with a digest of 32 characters"),
        (format!("{SHA256} ^a\n"), "`shasum --01`"),
        ("b D0E0396A\n".into(), "its CRC-32 is not"),
        ("<!DOCTYPE html>\n<html>Not found</html>".into(), "no Media Hash List"),
        (mhl_1("<null/>"), "has no digests"),
        (mhl_1("<md4>00</md4>"), "a digest that unimac knows"),
        (mhl_1("<md5>00</md5>"), "line 2: that is no digest for <md5>"),
        (mhl_1(&format!("<md5 action='failed'>{MD5}</md5>")), "sub/a has failed its check"),
        (mhl_1(&format!("<md5>{MD5}</md5>")).replace("</hashlist>", ""), "cut short"),
        (mhl_1(&format!("<md5>{MD5}</md5>")).repeat(2), "goes on after its end"),
        (format!("{MD5}  tree/a\n{MD5}  tree/sub/a\n"), "the tree's own name, as tree/;"),
        (format!("{MD5} *D:\\x\\a\n{MD5} *D:\\x\\sub\\a\n"), "a drive letter, as D:"),
        (format!("{MD5} *D:\\gone\n"), "each begins with a drive letter"),
        (format!("{MD5}  /old/disk/sub/a\n{MD5}  /old/disk/a\n"), "begins with /old/disk/;"),
        (format!("{MD5}  b\n"), "taken to be MD5"),
        (format!("MD5 (b) = {MD5}\n"), "its MD5 is not"),
        (format!("{MD5}  gone\n"), "missing     gone"),
        (format!("{MD5}  link\n"), "--follow-links"),
        (format!("{MD5}  a\n{:032}  ./a\n", 0), "second, different digest"),
        (format!("{MD5}  ../tree/a\n"), "not inside the tree"),
        (format!("{MD5} *..\\a\n"), "not inside the tree"),
        (format!("{MD5}  /etc/passwd\n"), "not inside the tree"),
        (signed(&format!("{MD5}  a\n")) + &format!("{MD5}  sub/a\n"), "outside its signature"),
    ] {
        check(&scene, "list", list).is(1).says(why);
    }
    check(&scene, "list", "Algorithm,Hash,Path\n").is(1).says("line 1").never_says("mail");
    check(&scene, "tree/sub/list", format!("{MD5}  twin1\n")).is(1).says("from its folder sub");
    scene.run("tag tree --check-list /dev/zero").is(1).says("neither text");
    check(&scene, "list", "a".repeat(2 << 20)).is(1).says("more than 1 MiB");
}

#[test]
fn a_lists_name_is_only_a_hint() {
    let scene = Scene::new();
    // It is too large to be read twice.
    scene.write("tree/large", vec![0; 5 << 20]);
    let large = scene.shell("cd tree && sha256sum large").is(0).out;
    for name in ["upload-to-b2.txt", "B3SUMS", "MD5SUMS", "list.sfv"] {
        check(&scene, name, format!("{SHA256}  a\n")).is(0);
        check(&scene, name, &large).is(0);
    }
    check(&scene, "B3SUMS", format!("{SHA256}  b\n")).is(1).says("taken to be BLAKE3 or SHA-256");
}

#[test]
fn a_lone_digest_is_of_the_file_beside_it() {
    let scene = Scene::new();
    scene.write("tree/sub/a", "alpha");
    for (name, list) in [("a.md5", "\r\n"), ("tree/sub/a.md5", ""), ("a.txt", "  -\n")] {
        check(&scene, name, format!("{MD5}{list}")).is(0).says("agrees with 1 file");
    }
    check(&scene, "b.md5", MD5).is(1).says("changed     b");
    scene.write("one/file", "alpha");
    scene.write("one/checksum", SHA256);
    for data in ["one", "one/file"] {
        scene
            .run(&format!("tag {data} --check-list one/checksum"))
            .is(0)
            .says("agrees with 1 file");
    }
    scene.pipe("tag - --check-list one/checksum", b"alpha").is(0).says("agrees with 1 file");
}

#[test]
fn a_weak_digest_is_called_that_unless_a_strong_one_stands_beside_it() {
    let scene = Scene::new();
    check(&scene, "list", "a D0E0396A").is(0).says("with CRC-32, the list shows accidents");
    check(&scene, "list", format!("{MD5}  a\n")).is(0).says("too weak to show tampering");
    check(&scene, "list", format!("{MD5}  a\n{SHA256}  a\n")).is(0).never_says("weak");
}

#[test]
fn names_that_look_like_something_else() {
    let scene = Scene::new();
    for name in ["a", "Ua", "#1 track", "20240101", "new\nline 100%0a"] {
        scene.write(format!("tree/{name}"), "alpha");
    }
    scene.write("tree/a", "other");
    check(&scene, "list", format!("{MD5} Ua\n")).is(0);
    check(&scene, "manifest-md5.txt", format!("{MD5}  new%0aline 100%250a\n")).is(0);
    check(&scene, "cd.SFV", "#1 track D0E0396A\n20240101 D0E0396A\n").is(0).says("with 2 files");
}

#[test]
fn a_list_given_as_a_manifest_points_to_the_flag() {
    let scene = Scene::new();
    scene.write("SHA256SUMS", format!("{SHA256}  a\n"));
    for command in ["verify", "tag"] {
        scene.run(&format!("{command} tree -m SHA256SUMS")).is(1).says("tag --check-list FILE");
    }
}

#[test]
#[ignore = "needs other tools"]
fn asc_mhl_is_followed_into_the_lists_of_inner_folders() {
    let scene = Scene::new();
    scene.write("tree/sub/été & more", "alpha");
    let script =
        "ascmhl create tree/sub -h c4 -h xxh128 && ascmhl create tree -h xxh3 -h sha1 -h xxh64";
    scene.shell(&format!("rm tree/link && {script}")).is(0);
    let tag = || scene.shell("$U tag tree -m - --check-list tree/ascmhl/*.mhl > /dev/null");
    tag().is(0).says("agrees with 6 files");
    scene.rot("tree/sub/twin1", 0);
    tag().is(1).says("changed     sub/twin1");
    scene.shell("for list in tree/sub/ascmhl/*.mhl; do echo >> $list; done").is(0);
    tag().is(1).says("its C4 id differs");
    scene.run("tag tree --check-list tree/ascmhl/ascmhl_chain.xml").is(1).says("it is a chain");
}

#[test]
#[ignore = "needs other tools"]
fn other_tools_lists_agree_until_a_bit_flips() {
    let (odd, plain) = (with_odd_names(), Scene::new());
    plain.write("tree/dos (1).txt", "one\r\ntwo\r");
    plain.write("tree/noise", crate::noise(300_000));
    for (scene, name, tool) in [
        (&odd, "list", "sha256sum"),
        (&odd, "list", "sha1sum --tag"),
        (&odd, "list", "sha384sum --binary"),
        (&odd, "B2SUMS", "b2sum"),
        (&odd, "list", "b2sum --tag -l 256"),
        (&odd, "list", "md5sum --zero"),
        (&odd, "list", "sha224sum --zero --tag"),
        (&odd, "list", "b2sum -l 72"),
        (&odd, "list", "b2sum --tag -l 8"),
        (&odd, "list", "cksum -a sm3"),
        (&odd, "list", "cksum -a blake2b -l 256 --untagged"),
        (&odd, "list", "cksum --zero"),
        (&plain, "list", "cksum"),
        (&plain, "list", "sum"),
        (&plain, "list", "sum --sysv"),
        (&plain, "list", "shasum -a 512256"),
        (&plain, "list", "shasum -a 512224 --tag"),
        (&plain, "list", "shasum --UNIVERSAL"),
        (&plain, "list", "rhash --sfv"),
        (&plain, "list", "xxhsum -H0"),
        (&plain, "list", "xxhsum -H1 --tag"),
        (&plain, "list", "xxhsum -H2"),
        (&plain, "list", "xxhsum -H3"),
        (&plain, "list", "b3sum"),
        (&plain, "tree.b3", "b3sum"),
        (&plain, "list", "openssl dgst -sha3-256"),
        (&plain, "list", "openssl dgst -sha512-256"),
        (&plain, "list", "rhash --bsd --sha224 --blake2s"),
        (&plain, "list", "hashdeep"),
    ] {
        scene.shell(&format!("cd tree && find . -type f -exec {tool} {{}} + > ../made")).is(0);
        let list = std::fs::read(scene.path("made")).unwrap();
        println!("{tool}");
        check(scene, name, &list).is(0).says("the list agrees").never_says("does not name");
        scene.rot("tree/b", 0);
        check(scene, name, &list).is(1).says("changed     b");
        scene.rot("tree/b", 0);
    }
}

#[test]
#[ignore = "needs the public lists"]
fn public_lists() {
    let (scene, lists) = (Scene::new(), PathBuf::from(std::env::var_os("UNIMAC_LISTS").unwrap()));
    let children = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let tag = |tree: &PathBuf, list: PathBuf| {
        crate::Runs::run(scene.command("tag -m - --check-list").arg(list).arg(tree))
    };
    let mut checked = 0;
    for (kind, status) in [("valid", 0), ("warning", 0), ("invalid", 1)] {
        for bag in children(lists.join("bagit").join(kind)) {
            let is_due = |name: &str| {
                name.starts_with("manifest-") && (status == 0 || !name.contains("512"))
            };
            for list in children(bag.clone())
                .filter(|list| is_due(list.file_name().unwrap().to_str().unwrap()))
            {
                tag(&bag, list).is(status);
                checked += 1;
            }
        }
    }
    assert!(checked >= 15, "{checked}");
    // These come without their files.
    for (list, says) in [
        ("clearsigned/SHA256SUMS.asc", "missing     libbwt-0.2.4-x86_64-windows.tar.gz"),
        ("bsd-tags/CHECKSUM.SHA1", "3 missing"),
        ("hashdeep-windows/hashdeep.txt", "missing     config.ctl"),
        ("windows-star-crlf/unreadable.sha256", "2 missing"),
        ("windows-star-crlf/mismatch.sha256", "not inside the tree"),
    ] {
        tag(&scene.path("tree"), lists.join(list)).is(1).says(says);
    }
}

#[test]
fn export_writes_all_or_nothing() {
    let scene = Scene::tagged();
    let run = scene.run("export tree").is(0).says("listed 5 files");
    assert!(run.out.starts_with(&format!("{SHA256}  a\n")) && run.out.lines().count() == 5);
    assert_eq!(scene.run("export tree --only a --quiet").is(0).out, format!("{SHA256}  a\n"));
    scene.rot("tree/sub/twin2", 0);
    assert_eq!(scene.run("export tree").is(1).says("NO LIST").out, "");
}

#[cfg(target_os = "linux")]
#[test]
fn sha256sum_takes_what_export_writes() {
    let scene = with_odd_names();
    scene.shell("$U tag tree && $U export tree > list && cd tree && sha256sum --check --strict --quiet ../list").is(0);
    scene.run("tag tree --check-list list").is(0).says("agrees with 13 files");
}
