//! Reports as plain values, from which `python/unimac/_report.py` makes its classes.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use unimac_files::{Action, Cause, Copied, CopyReport, Finding, Place, Report, ScrubReport};

pub type Fields<'py> = Bound<'py, PyDict>;

/// Sets the items of `$fields` that are named as the members of `$source` are.
macro_rules! copy_members {
    ($fields:ident, $source:expr; $($member:ident),+) => {
        $($fields.set_item(stringify!($member), &$source.$member)?;)+
    };
}
pub(super) use copy_members;

pub fn fields<'py>(
    py: Python<'py>,
    report: &Report,
    findings: &[Finding],
) -> PyResult<Fields<'py>> {
    let word = |cause: Option<Cause>| cause.map(|cause| cause.to_string());
    let findings = findings.iter().map(|f| {
        let ranges =
            f.ranges.as_ref().map(|all| Vec::from_iter(all.iter().map(|r| (r.start, r.end))));
        (
            f.problem.to_string(),
            f.name.as_bytes(),
            &f.detail,
            word(f.cause),
            ranges,
            f.settled,
            f.copy,
        )
    });
    let moves = report.moves.iter().map(|m| (m.from.as_bytes(), m.to.as_bytes(), word(m.cause)));
    let (fields, header) = (PyDict::new(py), &report.header);
    fields.set_item("verdict", report.verdict.to_string())?;
    fields.set_item("findings", Vec::from_iter(findings))?;
    fields.set_item("moves", Vec::from_iter(moves))?;
    fields.set_item("manifest", place(py, &report.manifest)?)?;
    fields.set_item("algorithm", header.algorithm.name())?;
    fields.set_item("key_id", header.key_id.to_string())?;
    fields.set_item("tree", header.tree.map(|tree| tree.to_string()))?;
    copy_members!(fields, report; unchanged, changed, missing, added, unreadable, damaged, not_kept);
    copy_members!(fields, report; unwritable, settled, retimed, listed, unlisted);
    copy_members!(fields, report; bytes, written, authenticated, behind, cache_caveat);
    fields.set_item("complete", header.is_complete())?;
    copy_members!(fields, header; label, created, excludes, modes);
    copy_members!(fields, header; format, generation, piece_size, follow_links);
    Ok(fields)
}

pub fn scrub_fields<'py>(
    py: Python<'py>,
    scrub: &ScrubReport,
    findings: &[Finding],
) -> PyResult<Fields<'py>> {
    let fields = fields(py, &scrub.report, findings)?;
    copy_members!(fields, scrub; read, total, round_bytes, round_complete, last_round);
    copy_members!(fields, scrub; sampled, confidence);
    Ok(fields)
}

pub fn copied_fields<'py>(
    py: Python<'py>,
    copy: &Copied,
    findings: &[Finding],
) -> PyResult<Fields<'py>> {
    let fields = fields(py, &copy.report, findings)?;
    let plan = copy.actions.iter().map(|action| {
        let from =
            if let Action::Rename { from, .. } = action { Some(from.as_bytes()) } else { None };
        (action.to_string(), action.name().as_bytes(), from)
    });
    fields.set_item("plan", Vec::from_iter(plan))?;
    fields.set_item("path", place(py, &copy.place)?)?;
    fields.set_item("error", copy.error.as_ref().map(ToString::to_string))?;
    copy_members!(fields, copy; copied, renamed, deleted, kept, set_aside, old, read_back);
    Ok(fields)
}

/// The findings are left with the whole. Each says which copy it is about.
pub fn copy_fields<'py>(
    py: Python<'py>,
    whole: &CopyReport,
    findings: &[Finding],
) -> PyResult<Fields<'py>> {
    let copies = whole.copies.iter().map(|copy| copied_fields(py, copy, &[]));
    let fields = fields(py, &whole.report, findings)?;
    fields.set_item("copies", copies.collect::<PyResult<Vec<_>>>()?)?;
    Ok(fields)
}

/// A `Path`, or a URL as a `str`.
fn place<'py>(py: Python<'py>, place: &Place) -> PyResult<Bound<'py, PyAny>> {
    Ok(match place {
        Place::Path(path) => path.into_pyobject(py)?,
        _ => place.to_string().into_pyobject(py)?.into_any(),
    })
}
