//! Throughput against message size.

use anyhow::Result;
use plotters::prelude::*;

use crate::page::bytes;
use crate::race::Times;

/// The fastest of some rows at each size.
pub struct Line<'a> {
    label: &'a str,
    rows: &'a [&'a str],
    width: u32,
}

impl<'a> Line<'a> {
    pub fn bold(label: &'a str, rows: &'a [&'a str]) -> Self {
        Self { label, rows, width: 4 }
    }

    pub fn thin(label: &'a str, rows: &'a [&'a str]) -> Self {
        Self { label, rows, width: 2 }
    }
}

/// Draws `lines` through those sizes that are powers of two, as SVG.
pub fn plot(title: &str, times: &Times, lines: &[Line<'_>]) -> Result<String> {
    let lines: Vec<(&Line, Vec<(u32, f64)>)> = (lines.iter())
        .map(|line| {
            let point = |&size: &usize| {
                Some((size.ilog2(), size as f64 / times.fastest(line.rows, size)?.1))
            };
            (
                line,
                times
                    .sizes
                    .iter()
                    .filter(|size| size.is_power_of_two())
                    .filter_map(point)
                    .collect(),
            )
        })
        .collect();
    let top = lines.iter().flat_map(|(_, points)| points).map(|point| point.1).fold(0.0, f64::max);
    let sizes = times.sizes[0].ilog2()..times.sizes[times.sizes.len() - 1].ilog2();

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (820, 440)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, ("sans-serif", 20))
            .margin(15)
            .margin_right(30)
            .x_label_area_size(40)
            .y_label_area_size(50)
            .build_cartesian_2d(sizes, 0.0..1.08 * top)?;
        (chart.configure_mesh().light_line_style(TRANSPARENT).label_style(("sans-serif", 15)))
            .x_label_formatter(&|&log| bytes(1 << log))
            .x_desc("message size")
            .y_desc("GB/s")
            .draw()?;
        for (i, (line, points)) in lines.into_iter().enumerate() {
            let style = colour(i).stroke_width(line.width);
            (chart.draw_series(LineSeries::new(points, style))?)
                .label(line.label)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        (chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft))
            .label_font(("sans-serif", 15))
            .background_style(WHITE.mix(0.9))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
fn colour(i: usize) -> RGBColor {
    let [_, r, g, b] =
        [0xd55e00_u32, 0xe69f00, 0x0072b2, 0x56b4e9, 0x009e73, 0xcc79a7, 0][i % 7].to_be_bytes();
    RGBColor(r, g, b)
}
