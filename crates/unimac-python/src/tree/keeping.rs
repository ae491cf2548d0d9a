//! `keep`, `health` and `export --keep`.

use std::num::NonZero;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use unimac_files::{
    Concern, Finding, Health, HealthOptions, KeepListOptions, KeepOptions, Name, PlaceHealth,
    Policy, Verdict,
};

use super::call::{Age, Call, KeySource};
use super::report::{self, Fields, copy_members};
use super::run::run;

fn policy(call: &Call<'_>) -> PyResult<Policy> {
    let mut policy = Policy::default();
    (policy.max_age, policy.copies) = (call.get::<Age>("max_age")?.0, call.get("min_copies")?);
    Ok(policy)
}

#[pyfunction]
pub fn health(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let mut options = HealthOptions::default();
    (options.tree, options.policy) = (call.tree_options()?, policy(&call)?);
    options.forget = call.places("forget")?;
    let (health, findings) =
        run(&call, None, |observer| unimac_files::health(&path, &key.load()?, &options, observer))?;
    fields(call.py(), &health, &findings)
}

#[pyfunction]
pub fn keep(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let (copies, mut options) = (call.places("copies")?, KeepOptions::default());
    (options.tree, options.policy) = (call.tree_options()?, policy(&call)?);
    options.time = call.get::<Option<Age>>("time")?.map(|time| time.0);
    options.bytes = call.get::<Option<NonZero<u64>>>("bytes")?.map(NonZero::get);
    (options.rate, options.mend) = (call.get("rate")?, call.get("mend")?);
    (options.edited, options.missing) = (call.get("edited")?, call.get("missing")?);
    let (kept, findings) = run(&call, None, |observer| {
        unimac_files::keep(&path, &copies, &key.load()?, &options, observer)
    })?;
    let fields = fields(call.py(), &kept.health, &findings)?;
    let work = kept.work.iter().map(|work| (work.copied, work.scrubbed, work.mended));
    fields.set_item("work", Vec::from_iter(work))?;
    Ok(fields)
}

#[pyfunction]
pub fn keep_list(call: Call<'_>) -> PyResult<Fields<'_>> {
    let (path, key) = (call.place("path")?, call.get::<KeySource>("key_file")?);
    let mut options = KeepListOptions::default();
    (options.tree, options.sign) = (call.tree_options()?, call.get("sign")?);
    options.stop = call.get("stop")?;
    let (report, findings) = run(&call, None, |observer| {
        unimac_files::keep_list(&path, &key.load()?, &options, observer)
    })?;
    report::fields(call.py(), &report, &findings)
}

fn bytes(names: &[Name]) -> Vec<&[u8]> {
    names.iter().map(Name::as_bytes).collect()
}

fn fields<'py>(py: Python<'py>, health: &Health, findings: &[Finding]) -> PyResult<Fields<'py>> {
    let place = |place: &PlaceHealth| {
        let fields = PyDict::new(py);
        copy_members!(fields, place; id, path, absence, generation, behind, damaged, disk, set_aside);
        fields.set_item("present", place.is_present())?;
        fields.set_item("complete", place.is_complete)?;
        fields.set_item("overdue", place.is_overdue)?;
        fields.set_item("checked", place.checked())?;
        fields.set_item("lineage", place.lineage.to_string())?;
        fields.set_item("parts", bytes(&place.parts))?;
        let events = place.events.iter();
        let events = events
            .map(|it| (it.time(), it.kind.to_string(), &it.machine, it.files, bytes(&it.names)));
        fields.set_item("events", Vec::from_iter(events))?;
        Ok(fields)
    };
    let concern = |concern: &Concern| {
        let fields = PyDict::new(py);
        copy_members!(fields, concern; place, message);
        fields.set_item("kind", concern.kind.to_string())?;
        fields.set_item("ok", concern.verdict == Verdict::Intact)?;
        fields.set_item("paths", bytes(&concern.names))?;
        let remedies = concern.remedies.iter().map(|remedy| (remedy.when, remedy.to_string()));
        fields.set_item("remedies", Vec::from_iter(remedies))?;
        Ok(fields)
    };
    let fields = report::fields(py, &health.report, findings)?;
    fields.set_item("places", health.places.iter().map(place).collect::<PyResult<Vec<_>>>()?)?;
    fields
        .set_item("concerns", health.concerns.iter().map(concern).collect::<PyResult<Vec<_>>>()?)?;
    fields.set_item("html", health.html())?;
    fields.set_item("metrics", health.metrics())?;
    copy_members!(fields, health; by_copies, short);
    Ok(fields)
}
