//! A checksum list vouches only for files whose digests it holds, and means the same when Windows
//! has saved it.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use unimac_files::{ErrorKind, TagOptions, Verdict, tag};
use unimac_fuzz::{Edit, FILES, ONE_THREAD, Scene, Watch, edited, message};

/// `<0>` and `<1>` stand for the digests of the two files.
const LISTS: [&str; 8] = [
    "# GNU\n<0>  ./a\n\\<1> *d/é f\n",
    "SHA256 (a) = <0>\nSHA2-256(d/é f)= <1>\n",
    "<0> ?SHA256*a\n<1> ?SHA256*d\\é f\n",
    "<0>  a\0<1> *d/é f\0",
    "<?xml version='1.0'?><hashlist><hashes><hash><path>a</path><sha256>\n<0></sha256></hash>\
     <hash><file>d/&#233; f</file><sha256 action='original'><1></sha256></hash></hashes></hashlist>",
    "; Windows\n<0> *a \n<1>\td\\é f\n",
    "%%%% HASHDEEP-1.0\n%%%% size,sha256,filename\n9,<0>,a\n10,<1>,d/é f\n",
    "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n<0>  a\n- <1>  d/é f\n\
     -----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n",
];

static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let scene = Scene::default();
    scene.tag(&TagOptions::default());
    scene
});

/// The verdict, and how many files agree.
fn check(file_name: &str, list: &[u8]) -> Result<(Verdict, u64), String> {
    let mut options = TagOptions::default();
    (options.check_list, options.threads) = (Some(SCENE.path(file_name)), ONE_THREAD);
    fs::write(SCENE.path(file_name), list).unwrap();
    let result = tag(&SCENE.tree, &SCENE.key, &options, &Watch::default());
    result.map(|report| (report.verdict, report.listed)).map_err(|error| {
        assert_eq!(error.kind(), ErrorKind::BadList, "{error}");
        message(&error)
    })
}

libfuzzer_sys::fuzz_target!(|input: (u8, bool, Vec<Edit>)| {
    let (form, names_the_digest, edits) = input;
    let [first, second] = FILES.map(|(_, content)| hex::encode(Sha256::digest(content)));
    let clean =
        LISTS[usize::from(form) % LISTS.len()].replace("<0>", &first).replace("<1>", &second);
    let list = edited(clean.as_bytes(), &edits);
    let file_name = if names_the_digest { "SHA256SUMS" } else { "list" };

    let outcome = check(file_name, &list);
    assert!(list != clean.as_bytes() || outcome == Ok((Verdict::Intact, 2)), "{outcome:?}");
    if let Ok((verdict, listed)) = outcome {
        let text = String::from_utf8_lossy(&list).replace('\0', "").to_lowercase();
        assert!(listed <= u64::from(text.contains(&first)) + u64::from(text.contains(&second)));
        assert!(listed > 0 || verdict == Verdict::Differs, "a list passed that checked nothing");
    }
    if let Ok(text) = str::from_utf8(&list)
        && !text.contains(['\0', '\u{feff}'])
    {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let windows = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(check(file_name, &windows), outcome);
    }
});
