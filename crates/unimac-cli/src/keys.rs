//! Making key files.

use std::fs;
use std::path::Path;

use unimac_files::{MasterKey, printable};

use crate::output::note;
use crate::status::Failure;

/// `unimac keygen`.
pub fn generate(file: &Path) -> Result<(), Failure> {
    if file == "-" {
        let why = "keygen does not print a key; name a file for it (`./-` is a file called -)";
        return Err(Failure::trouble(why));
    }
    let mut key = MasterKey::generate()?;
    key.save(file)?;
    note(format_args!(
        "wrote key {} to {}; back it up, away from the data",
        key.id(),
        printable(file)
    ));
    #[cfg(unix)]
    if fs::metadata(file).is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o044 != 0)
    {
        note(
            "warning: that file system keeps no permissions, so others may be able to read the key",
        );
    }
    Ok(())
}

pub fn create_default() -> Result<MasterKey, Failure> {
    let path = MasterKey::default_path()?;
    let folder = path.parent().expect("the key is in a folder");
    fs::create_dir_all(folder).map_err(|error| {
        Failure::trouble(format!("cannot create {}: {error}", printable(folder)))
    })?;
    let mut key = MasterKey::generate()?;
    match key.save(&path) {
        // Another run was quicker.
        Err(_) if path.exists() => return Ok(MasterKey::read(&path)?),
        saved => saved?,
    }
    note(format_args!(
        "created the key {}\nBack it up, away from the data: without it nothing can be verified.",
        printable(&path)
    ));
    Ok(key)
}
