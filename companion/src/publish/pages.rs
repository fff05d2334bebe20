//! A published proof's summary page and badge. Both are static, so both say whose word they are.

use capsule_verifier::{
    Report, Verdict,
    internals::{Outline, SectionKind},
    text::visible,
};
use maud::{DOCTYPE, html};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'";
/// About the width of a character in the badge's type, in pixels.
const CHARACTER_WIDTH: usize = 7;

fn live_check(id: &str) -> String {
    format!("../#published={id}")
}

pub fn summary(id: &str, outline: &Outline) -> String {
    let labels: Vec<&str> = outline.labels.iter().map(|(_, words)| &**words).collect();
    let decision = labels.join(". ");
    let sections =
        [SectionKind::Facts, SectionKind::Steps].into_iter().filter_map(|kind| outline.section(kind));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (decision) ": the publisher's summary" }
                link rel="icon" href="../icon.svg";
                link rel="stylesheet" href="summary.css";
            }
            body { main {
                p.source { "The publisher's statement. Your browser has checked nothing on this page." }
                h1 { (decision) " " span class=(outline.verdict.name()) { (outline.verdict.title()) " when published" } }
                @for (index, line) in outline.lines.iter().enumerate() {
                    p.sentence[index == 0] { (visible(line)) }
                }
                p { a.check href=(live_check(id)) { "Check it yourself, in your browser" } " " a href={ (id) ".json" } download { "Download the capsule" } }
                @for section in sections {
                    h2 { (section.heading) }
                    @if !section.lead.is_empty() { p.source { (section.lead) } }
                    dl {
                        @for row in &section.rows {
                            dt { (row.label) } dd { (visible(&row.text)) @if !row.status.is_empty() { " (" (row.status) ")" } }
                        }
                    }
                }
            } }
        }
    }
    .into_string()
}

pub fn badge(id: &str, report: &Report) -> String {
    let decided = report.payment().map_or("", |payment| payment.decision.past_tense());
    let (label, value) = ("publisher states", format!("{}: payment {decided}", report.verdict.name()));
    let (left, right) = (label.len() * CHARACTER_WIDTH + 8, value.len() * CHARACTER_WIDTH + 4);
    let colour = match report.verdict {
        Verdict::Verified => "#17694a",
        Verdict::Failed => "#b3261e",
        _ => "#8a5a00",
    };
    let title = format!("The publisher's statement, {value}. Follow the link to check it yourself.");
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(left + right) height="22" role="img" aria-label=(title) {
            title { (title) }
            a href=(live_check(id)) target="_top" {
                rect width=(left + right) height="22" rx="4" fill="#3d444d" {}
                path d={ "M" (left) " 0h" (right - 4) "q4 0 4 4v14q0 4-4 4H" (left) "z" } fill=(colour) {}
                g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle" {
                    text x=(left / 2) y="15" { (label) }
                    text x=(left + right / 2) y="15" { (value) }
                }
            }
        }
    }
    .into_string()
}
