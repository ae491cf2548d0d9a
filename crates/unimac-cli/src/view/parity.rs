//! The last word of `parity`.

use indicatif::BinaryBytes;
use serde_json::json;
use unimac_files::{ParityReport, ParityState, Verdict};

use super::Conclusion;
use super::json::members;
use super::lines::{Line, count};
use super::summary::tone;

pub fn parity(ParityReport { report, state, written, removed, .. }: ParityReport) -> Conclusion {
    let ParityState { percent, bytes, protected, groups, size, is_current, .. } = state;
    let has = format!("{percent}% parity ({} in {})", BinaryBytes(size), count(groups, "group"));
    let (all, protected_size) = (BinaryBytes(bytes), BinaryBytes(protected));
    let text = match report.verdict {
        _ if percent == 0 => "this place has no parity now".into(),
        Verdict::Intact => format!("all {all} have {has}"),
        _ => format!("INCOMPLETE: {protected_size} of {all} have {has}"),
    };
    let work = format!("wrote {}, and removed {removed}", count(written, "group"));
    let advice =
        "What is not as recorded gets no parity. `unimac repair` or `unimac accept` settles it.";
    let mut lines = vec![Line::new(tone(report.verdict), text)];
    lines.extend((written + removed > 0).then(|| Line::plain(work)));
    lines.extend((report.changed + report.missing > 0).then(|| Line::plain(advice)));
    let parity = json!({
        "percent": percent, "bytes": bytes, "protected": protected, "groups": groups, "size": size,
        "current": is_current, "written": written, "removed": removed,
    });
    Conclusion { report, lines, members: members(json!({ "parity": parity })) }
}
