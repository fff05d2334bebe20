//! Spending against the caps: a bar for each day, month or provider, with the cap that held for it.

use capsule_verifier::internals::{Bar, Series};
use leptos::prelude::*;

use crate::views::widgets::{Card, SomeOf, shown};

/// With more bars, only the first and the last are labelled.
const MOST_LABELS: usize = 14;
/// A few bars keep the width that they would have among this many.
const FEWEST_SLOTS: usize = 4;
const MOST_OVERRUNS: usize = 5;

#[component]
pub fn Spending(series: Vec<Series>) -> impl IntoView {
    let total = series.len();
    let draw = move |most: usize| {
        series[..most]
            .iter()
            .map(|series| view! { <Chart series=series.clone() /> })
            .collect_view()
            .into_any()
    };
    (total > 0).then(|| {
        view! {
            <Card title="Spending" lead="What was allowed. The dashed line is the cap that applied then, and red is over it.">
                <SomeOf total step=3 draw />
            </Card>
        }
    })
}

fn words(bar: &Bar) -> String {
    let cap = bar.cap_usd.map_or("no cap".into(), |cap| format!("cap {cap} USD"));
    shown(&format!("{}: {} USD, {cap}", bar.label, bar.usd))
}

fn caption(bars: &[Bar]) -> String {
    let overruns: Vec<String> = bars.iter().filter(|bar| bar.is_over).map(words).collect();
    match overruns.len() {
        0 => bars.iter().max_by_key(|bar| bar.usd).map_or_default(|bar| format!("Most on {}", words(bar))),
        1..=MOST_OVERRUNS => format!("Over the cap on {}", overruns.join("; ")),
        all => format!(
            "Over the cap on {}; and {} more",
            overruns[..MOST_OVERRUNS].join("; "),
            all - MOST_OVERRUNS
        ),
    }
}

#[component]
fn Chart(series: Series) -> impl IntoView {
    let bars = &series.bars;
    let top =
        bars.iter().flat_map(|bar| [bar.usd, bar.cap_usd.unwrap_or_default()]).max().unwrap_or_default();
    let scale = 94.0 / f64::try_from(top).unwrap_or(1.0).max(f64::MIN_POSITIVE);
    let level = |usd| 100 - (f64::try_from(usd).unwrap_or_default() * scale) as i32;
    // Each bar has ten units of width. Its look comes from its class, because the page allows no inline style.
    let drawn = |(index, bar): (usize, &Bar)| {
        view! {
            <path class="bar" class:over=bar.is_over d=format!("M{} 100V{}h6V100z", index * 10 + 2, level(bar.usd).min(99)) />
            {bar.cap_usd.map(|cap| view! { <path class="limit" d=format!("M{} {}h10", index * 10, level(cap)) /> })}
        }
    };
    let is_each_labelled = bars.len() <= MOST_LABELS;
    let labelled =
        bars.iter().enumerate().filter(|(index, _)| is_each_labelled || [0, bars.len() - 1].contains(index));
    let labels = labelled.map(|(_, bar)| view! { <span>{shown(&bar.label)}</span> }).collect_view();
    view! {
        <figure>
            <figcaption>
                <b>{shown(&series.title)}</b>
                <span class:problem=bars.iter().any(|bar| bar.is_over)>{caption(bars)}</span>
            </figcaption>
            <svg class="chart" viewBox=format!("0 0 {} 100", bars.len().max(FEWEST_SLOTS) * 10) preserveAspectRatio="none" role="img" aria-label=caption(bars)>
                {bars.iter().enumerate().map(drawn).collect_view()}
            </svg>
            <p class="axis hint" class:each=is_each_labelled>{labels} {(bars.len()..FEWEST_SLOTS).map(|_| view! { <span></span> }).collect_view()}</p>
        </figure>
    }
}
