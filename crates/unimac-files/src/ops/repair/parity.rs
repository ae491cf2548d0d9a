//! Making the parity itself good again, once the files are.

use std::ops::Range;

use crate::engine::tally::Tally;
use crate::error::Error;
use crate::model::finding::{Finding, Problem};
use crate::parity::Parity;
use crate::parity::check;
use crate::records::places::Reach;
use crate::run::archive::Archive;

/// Finds the damaged groups, among those known to be and a `share` of the others. Has `tidy` set aside
/// what is unfit even to be one, and replaces both.
pub fn mend(
    archive: &Archive<'_>,
    share: Range<f64>,
    dry_run: bool,
    tally: &mut Tally<'_>,
    tidy: impl FnOnce(&mut Tally<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let Archive { site, records, manifest, request, .. } = archive;
    if dry_run {
        return check::report(archive, share, request.observer, tally).and_then(|_| tidy(tally));
    }
    let threads = request.options.threads;
    let parity = Parity::in_use(site, records, manifest, threads, request.observer);
    let Some(mut parity) = records.or_warn(parity).flatten() else {
        return tidy(tally);
    };
    let findings = parity.check(share)?;
    parity.remember(records, Reach::Everywhere);
    tidy(tally)?;
    let updated = parity.reload().and_then(|()| parity.update(site));
    parity.remember(records, Reach::Everywhere);
    let is_current = updated.as_ref().is_ok_and(|updated| updated.state.is_current);
    for finding in findings {
        let is_replaced = finding.problem != Problem::Missing && !parity.has_file(&finding.name);
        tally.tell(Finding { settled: is_current || is_replaced, ..finding });
    }
    match updated {
        Err(error) if request.observer.is_cancelled() => Err(error),
        // The files that it could not read have been reported.
        updated => Ok(_ = records.or_warn(updated)),
    }
}
