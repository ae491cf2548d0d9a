//! Throughput against message size.

use anyhow::Result;
use plotters::prelude::*;

use crate::page::bytes;
use crate::race::Times;

/// Draws the rows of `times` that `labels` names, as SVG.
pub fn plot(title: &str, times: &Times, labels: &[&str]) -> Result<String> {
    let lines: Vec<(&str, Vec<(u32, f64)>)> = (labels.iter())
        .filter_map(|&label| {
            let point = |&size: &usize| Some((size.ilog2(), size as f64 / times.ns(label, size)?));
            Some((label, times.sizes.iter().map(point).collect::<Option<_>>()?))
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
        for (i, (label, points)) in lines.into_iter().enumerate() {
            let colour =
                if label.starts_with("AES bound") { BLACK.mix(0.4) } else { colour(i).mix(1.0) };
            let style = colour.stroke_width(if i == 0 { 4 } else { 2 });
            (chart.draw_series(LineSeries::new(points, style))?)
                .label(label)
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
