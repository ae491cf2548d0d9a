//! A pattern, a label or a part is refused as a usage error, or else survives the manifest.
#![no_main]

use std::sync::LazyLock;

use unimac_files::{ErrorKind, TagOptions, Verdict, VerifyOptions, tag, verify};
use unimac_fuzz::{Edit, ONE_THREAD, Scene, Watch, edited, message};

static SCENE: LazyLock<Scene> = LazyLock::new(Scene::default);

libfuzzer_sys::fuzz_target!(|edits: Vec<Edit>| {
    let text = edited("d/é f\na label\n*.{o,tmp}\n/d/**/[!a-c]?\\*\ncache/".as_bytes(), &edits);
    let text = String::from_utf8_lossy(&text);
    let mut lines = text.split('\n').map(String::from);
    let (part, label, patterns) = (lines.next().unwrap(), lines.next(), Vec::from_iter(lines));
    let (Scene { tree, key, .. }, watch) = (&*SCENE, Watch::default());

    SCENE.forget();
    let mut options = TagOptions::default();
    (options.label, options.excludes, options.threads) =
        (label.clone(), Some(patterns), ONE_THREAD);
    let header = match tag(tree, key, &options, &watch) {
        Ok(report) => report.header,
        Err(error) => return assert_eq!(error.kind(), ErrorKind::Usage, "{}", message(&error)),
    };
    let mut options = VerifyOptions::default();
    (options.label, options.threads) = (label, ONE_THREAD);
    let report = verify(tree, key, &options, &watch).unwrap();
    assert_eq!((report.verdict, report.header), (Verdict::Intact, header));

    options.only = vec![part.into()];
    match verify(tree, key, &options, &watch) {
        Ok(report) => assert_eq!(report.verdict, Verdict::Intact),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Usage, "{}", message(&error)),
    }
});
