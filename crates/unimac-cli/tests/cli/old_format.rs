//! Writes manifests in format 1, which the command reads but no longer writes.

use crate::manifests::{derived, resealed};
use crate::{Runs, Scene};

impl Scene {
    /// Writes to `manifest` what an earlier release would have, by `docs/formats.md`. Of the escapes
    /// in names, only that of a space is understood.
    pub fn tag_in_format_1(&self, path: &str, manifest: &str) {
        let key = hex::encode(derived("1 content lemac-tree", 16));
        let convert = |(number, line): (usize, &str)| match line.split(' ').collect::<Vec<_>>()[..]
        {
            ["unimac-manifest", _] => Some("unimac-manifest 1".into()),
            ["tree" | "generation" | "piece-size" | "piece", _] => None,
            ["file", size, _, _, name] => {
                let nonce = format!("{number:032x}");
                let file = match name {
                    "." => path.into(),
                    _ => format!("{path}/{}", name.replace("%20", " ")),
                };
                let mac = format!("mac -a lemac-tree --key-hex {key} --nonce {nonce}");
                let tag = self.command(&mac).arg(file).run().is(0).out;
                Some(format!("file {size} {nonce} {} {name}", tag.trim()))
            }
            _ => Some(line.to_owned()),
        };
        let new = self.run(&format!("tag {path} -m - --no-follow-links")).is(0).out;
        let lines = new.lines().enumerate().filter_map(convert);
        self.write(manifest, resealed(&String::from_iter(lines.map(|line| line + "\n"))));
    }
}
