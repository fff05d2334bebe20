//! Spending over time against the cap.

use std::sync::Arc;

use capsule_verifier::audit::{Point, Series};
use leptos::prelude::*;

use super::parts::{all, node, path, picture, section, some_of, text};
use crate::batch::Finished;

pub fn view(finished: Arc<Finished>) -> AnyView {
    let length = finished.report.series.len();
    let charts = some_of(length, 3, move |most| all(finished.report.series[..most].iter().map(chart)));
    let lead = "The running total of what was allowed. The dashed line is the cap.";
    all((length > 0).then(|| section("card", "Spending", lead, [charts])))
}

fn chart(series: &Series) -> AnyView {
    let points = &series.points;
    let times = points.iter().map(|point| point.time);
    let (Some(first), Some(last)) = (times.clone().min(), times.max()) else { return ().into_any() };
    let peak = points.iter().map(|point| point.spent_usd).max().unwrap_or_default();
    let top = points.iter().filter_map(|point| point.cap_usd).fold(peak, Ord::max);
    let (span, scale) = (
        (last.unix_millis() - first.unix_millis()).max(1),
        94.0 / f64::try_from(top).unwrap_or(1.0).max(1e-18),
    );
    // The last payment stops short of the edge, so that its level shows.
    let x = |point: &Point| 10 + (point.time.unix_millis() - first.unix_millis()) * 950 / span;
    let y = |usd| 100 - (f64::try_from(usd).unwrap_or_default() * scale) as i64;

    let (mut total, mut cap, mut over) = (String::from("M0 100"), String::new(), String::new());
    let mut drawn = None;
    for (index, point) in points.iter().enumerate() {
        let (from, to, level) = (x(point), points.get(index + 1).map_or(1000, x), y(point.spent_usd));
        if point.is_first || drawn.replace((from, level)) != Some((from, level)) {
            total += &format!("H{from}{}V{level}", if point.is_first { "V100" } else { "" });
        }
        if let Some(limit) = point.cap_usd {
            let goes_on = index > 0 && points[index - 1].cap_usd == point.cap_usd;
            if !goes_on {
                cap += &format!("M{} {}", if index == 0 { 0 } else { from }, y(limit));
            }
            if to > from {
                cap += &format!("H{to}");
            }
            if point.spent_usd > limit {
                over += &format!("M{from} 100V{level}H{}V100z", to.max(from + 2));
            }
        }
    }
    let limit =
        points.last().and_then(|point| point.cap_usd).map_or("no cap".into(), |cap| format!("cap {cap} USD"));
    let figures = format!("Peak {peak} USD, {limit}{}", if over.is_empty() { "" } else { ": over the cap" });
    let paths = vec![path("total", total + "H1000V100"), path("over", over), path("limit", cap)];
    let axis =
        node("p", "axis hint", [text("span", "", &first.readable()), text("span", "", &last.readable())]);
    let caption = node("figcaption", "", [text("b", "", &series.title), text("span", "", &figures)]);
    node("figure", "", [caption, picture("chart", figures, paths), axis])
}
