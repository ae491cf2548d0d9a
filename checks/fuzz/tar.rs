//! A tar archive passes only if it holds the recorded content.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use tar::{Builder, EntryType, Header};
use unimac_files::{ErrorKind, TagOptions, Verdict, VerifyOptions, verify_tar};
use unimac_fuzz::{Edit, FILES, ONE_THREAD, Scene, Watch, edited, message};

/// The pax records of the first file, and what comes before its content: as a plain file, and in
/// the three layouts of a sparse one.
const LAYOUTS: [(&str, &str); 4] = [
    ("mtime=-1.5\npath=a", ""),
    ("GNU.sparse.size=9\nGNU.sparse.numblocks=1\nGNU.sparse.offset=0\nGNU.sparse.numbytes=9", ""),
    ("GNU.sparse.size=9\nGNU.sparse.name=a\nGNU.sparse.numblocks=2\nGNU.sparse.map=0,9,9,0", ""),
    (
        "GNU.sparse.major=1\nGNU.sparse.minor=0\nGNU.sparse.name=a\nGNU.sparse.realsize=9\nmtime=1",
        "1\n0\n9\n",
    ),
];

static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let scene = Scene::default();
    scene.tag(&TagOptions::default());
    scene
});

/// Random edits would break the lengths and checksums, so each part is edited before it is framed.
fn archive(layout: u8, [records, map, header, whole]: &[Vec<Edit>; 4]) -> Vec<u8> {
    let (clean_records, clean_map) = LAYOUTS[usize::from(layout) % LAYOUTS.len()];
    let (mut builder, records) =
        (Builder::new(Vec::new()), edited(clean_records.as_bytes(), records));
    let records = String::from_utf8_lossy(&records);
    let records = records.lines().filter_map(|line| line.split_once('='));
    builder.append_pax_extensions(records.map(|(key, value)| (key, value.as_bytes()))).unwrap();
    let mut map = edited(clean_map.as_bytes(), map);
    map.resize(map.len().next_multiple_of(512), 0);

    for ((name, content), (map, edits)) in FILES.into_iter().zip([(map, &[][..]), (vec![], header)])
    {
        let (mut header, data) = (Header::new_ustar(), [&map, content.as_bytes()].concat());
        header.set_path(name).unwrap();
        header.set_entry_type(EntryType::Regular);
        header.set_size(data.len() as u64);
        for (at, _, bytes) in edits {
            let old = header.as_mut_bytes().iter_mut().skip(usize::from(at % 512));
            old.zip(bytes).for_each(|(old, new)| *old = *new);
        }
        header.set_cksum();
        builder.append(&header, &data[..]).unwrap();
    }
    edited(&builder.into_inner().unwrap(), whole)
}

libfuzzer_sys::fuzz_target!(|input: (u8, [Vec<Edit>; 4])| {
    let (layout, edits) = input;
    let archive = archive(layout, &edits);
    fs::write(SCENE.path("archive"), &archive).unwrap();
    let mut options = VerifyOptions::default();
    (options.manifest, options.threads) = (Some(SCENE.manifest().into()), ONE_THREAD);

    let result = verify_tar(&SCENE.path("archive").into(), &SCENE.key, &options, &Watch::default());
    let passes = result.as_ref().is_ok_and(|report| report.verdict == Verdict::Intact);
    let holds = |content: &str| archive.windows(content.len()).any(|w| w == content.as_bytes());
    assert!(!passes || FILES.iter().all(|(_, content)| holds(content)));
    assert!(passes || !edits.iter().all(Vec::is_empty));
    if let Err(error) = result {
        let message = message(&error);
        assert!(matches!(error.kind(), ErrorKind::Usage | ErrorKind::Cancelled), "{message}");
    }
});
