//! What `tag` does about parity.

use std::sync::Arc;

use super::Tag;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::ops::parity::no_folder;
use crate::parity::Parity;
use crate::parity::intake::Intake;
use crate::parity::update::keep_current;
use crate::records::Records;
use crate::run::site::Site;

impl Tag<'_> {
    fn parity<'a>(
        &'a self,
        site: &Site,
        records: &Records<'a>,
        manifest: &'a Manifest,
    ) -> Result<Parity<'a>, Error> {
        Parity::open(site, records, manifest, self.options.threads, self.request.observer)?
            .ok_or_else(|| no_folder(&site.data))
    }

    /// Refuses parity that cannot be had, before anything is read. `manifest` has the tree's settings,
    /// and `recorded` is the one that is there.
    pub(super) fn intake(
        &self,
        (site, records): (&Site, &Records<'_>),
        manifest: &Manifest,
        recorded: Option<&Manifest>,
    ) -> Result<Option<Arc<Intake>>, Error> {
        let Some(percent @ 1..) = self.options.parity else { return Ok(None) };
        let intake = self.parity(site, records, manifest)?.intake(percent, recorded)?;
        // Other machines' reads do not pass through this one.
        Ok(self.options.workers.is_none().then_some(intake))
    }

    /// Gives the place the parity that was asked for, and else keeps what it has current.
    pub(super) fn protect(
        &self,
        site: &Site,
        records: &Records<'_>,
        held: &Manifest,
    ) -> Result<(), Error> {
        let Some(percent) = self.options.parity else {
            keep_current(site, records, held, self.options.threads, self.request.observer);
            return Ok(());
        };
        records.establish()?;
        let updated = self.parity(site, records, held)?.change_to(percent, site, records)?;
        for finding in updated.findings {
            let (name, problem) = (finding.name, finding.problem);
            self.request.observer.warning(&format!("{name} is {problem}, so it got no parity"));
        }
        Ok(())
    }
}
