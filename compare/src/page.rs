//! The results of one suite, as Markdown.

use crate::race::Times;

pub struct Page {
    pub text: String,
    /// An SVG picture, to be saved beside the text under the suite's name.
    pub plot: Option<String>,
}

/// A ratio to reach, and the one measured, unless this CPU cannot run both sides.
pub struct Target(pub &'static str, pub f64, pub Option<f64>);

impl Page {
    pub fn new(title: &str, suite: &str) -> Self {
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let field =
            |name| info.lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(": ")?.1));
        let text = format!(
            "# {title}\n\nWritten by `compare/run {suite}`, by [this method](../performance.md#method). \
             CPU: {} (family {}, model {}), {} cores. Back end: `{}`.\n",
            field("model name").unwrap_or("unknown"),
            field("cpu family").unwrap_or("unknown"),
            field("model\t").unwrap_or("unknown"),
            rayon::current_num_threads(),
            unimac::Backend::selected().unwrap(),
        );
        Self { text, plot: None }
    }

    pub fn paragraph(&mut self, text: &str) {
        self.text += &format!("\n{text}\n");
    }

    /// A table whose first column is text and whose others are figures.
    pub fn table(
        &mut self,
        header: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let header: Vec<&str> = header.iter().map(AsRef::as_ref).collect();
        self.text +=
            &format!("\n| {} |\n|---|{}\n", header.join(" | "), "--:|".repeat(header.len() - 1));
        for row in rows {
            self.text += &format!("| {} |\n", row.join(" | "));
        }
    }

    /// Nanoseconds a call below 1 KiB, and GB/s from there on.
    pub fn times(&mut self, times: &Times) {
        let short = |size| size < 1024;
        let units = times
            .sizes
            .iter()
            .map(|&s| format!("{}, {}", bytes(s), if short(s) { "ns" } else { "GB/s" }));
        let header: Vec<String> = [String::new()].into_iter().chain(units).collect();
        let rows = times.rows.iter().map(|(label, times_ns)| {
            let cells =
                times.sizes.iter().zip(times_ns).map(|(&size, ns)| match size as f64 / ns {
                    _ if short(size) => format!("{ns:.0}"),
                    rate if rate < 2.0 => format!("{rate:.2}"),
                    rate => format!("{rate:.1}"),
                });
            [label.clone()].into_iter().chain(cells).collect()
        });
        self.table(&header, rows);
    }

    pub fn targets(&mut self, targets: impl IntoIterator<Item = Target>) {
        let rows = targets.into_iter().map(|Target(what, target, measured)| {
            let measured = match measured {
                Some(ratio) if ratio >= target => format!("{ratio:.2}"),
                // Rounded down, so that a near miss does not print as the target.
                Some(ratio) => format!("{:.2}, **missed**", (100.0 * ratio).floor() / 100.0),
                None => "not on this CPU".into(),
            };
            vec![what.into(), format!("{target:.2}"), measured]
        });
        self.table(&["ratio of speeds", "target", "measured"], rows);
    }
}

pub fn bytes(size: usize) -> String {
    match size.trailing_zeros() {
        20.. => format!("{} MiB", size >> 20),
        10.. => format!("{} KiB", size >> 10),
        _ => format!("{size} B"),
    }
}
