//! `tag --check-list` and `export`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::{MANIFEST, Run, Scene};

/// Of `alpha`, by GNU coreutils.
const MD5: &str = "2c1743a391305fbf367df8e4f069f9f9";
const SHA256: &str = "8ed3f6ad685b959ead7022518e1af76cd816f8e8ec7ccdda1ed4018e8f2223f8";

fn check(scene: &Scene, name: &str, list: impl AsRef<[u8]>) -> Run {
    scene.write(name, list);
    let run = scene.run(&format!("tag tree --check-list {name}"));
    assert_eq!(
        std::fs::remove_file(scene.path(MANIFEST)).is_ok(),
        run.status == Some(0),
        "{run:#?}"
    );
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
    ] {
        check(&scene, "list", &list).is(0).says("agrees with 1 file, and does not name 5 more");
        check(&scene, "list", Vec::from_iter(list.encode_utf16().flat_map(u16::to_le_bytes))).is(0);
    }
    check(&scene, "list", signed(&format!("{MD5}  a\n"))).says("is not checked");
    for (list, why) in [
        ("# nothing\n".into(), "is empty"),
        (format!("{MD5}  a\nhello world\n"), "not understood at line 2"),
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
    check(&scene, "B3SUMS", format!("{SHA256}  a\n")).is(1).says("its BLAKE3 is not");
    scene.run("tag tree --check-list /dev/zero").is(1).says("more than 1 MiB");
}

#[test]
#[ignore = "needs other tools"]
fn other_tools_lists_agree_until_a_bit_flips() {
    let (odd, plain) = (with_odd_names(), Scene::new());
    for (scene, name, tool) in [
        (&odd, "list", "sha256sum"),
        (&odd, "list", "sha1sum --tag"),
        (&odd, "list", "sha384sum --binary"),
        (&odd, "B2SUMS", "b2sum"),
        (&odd, "list", "b2sum --tag -l 256"),
        (&plain, "tree.b3", "b3sum"),
        (&plain, "list", "openssl dgst -sha3-256"),
        (&plain, "list", "openssl dgst -sha512-256"),
        (&plain, "list", "rhash --bsd --sha224 --blake2s"),
        (&plain, "list", "hashdeep"),
    ] {
        scene.shell(&format!("cd tree && find . -type f -exec {tool} {{}} + > ../made")).is(0);
        let list = std::fs::read(scene.path("made")).unwrap();
        check(scene, name, &list).is(0).says("does not name 0 more");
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
