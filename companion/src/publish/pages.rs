//! The static pages: a proof's summary and badge, and the plain list. Each says whose word it is.

use capsule_verifier::{
    Decision, Report, Verdict,
    internals::{Index, IndexRow, Outline, SectionKind},
    text::visible,
};
use maud::{DOCTYPE, Html, html};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'";
/// About the width of a character in the badge's type, in pixels.
const CHARACTER_WIDTH: usize = 7;

/// A published proof.
pub struct Shown<'a> {
    pub id: &'a str,
    pub report: &'a Report,
    /// Whether an error in the audit of the whole site involves it.
    pub has_error: bool,
}

/// A statement is checked together with its capsules.
fn live_check(id: &str, report: &Report) -> String {
    format!("#published={}", if report.payment().is_some() { id } else { "all" })
}

fn document(title: &str, content: Html) -> String {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="../icon.svg";
                link rel="stylesheet" href="summary.css";
            }
            body { main {
                p.source { "The publisher's statement. Your browser has checked nothing on this page." }
                (content)
            } }
        }
    }
    .into_string()
}

/// `address` is the site's own, if it is known.
pub fn summary(shown: &Shown<'_>, outline: &Outline, address: Option<&str>) -> String {
    let Shown { id, report, has_error } = *shown;
    let labels: Vec<&str> = outline.labels.iter().map(|(_, words)| &**words).collect();
    let decision = if labels.is_empty() { "Statement".into() } else { labels.join(". ") };
    let sections =
        [SectionKind::Facts, SectionKind::Steps].into_iter().filter_map(|kind| outline.section(kind));
    let check = live_check(id, report);
    let site = address.unwrap_or(".");
    let content = html! {
        h1 { (decision) " " span class=(outline.verdict.name()) { (outline.verdict.title()) " when published" } }
        @if has_error {
            p.failed { "It contradicts other proofs on this site. " a href=(list_name(0)) { "See what the audit finds." } }
        }
        @for (index, line) in outline.lines.iter().enumerate() {
            p.sentence[index == 0] { (visible(line)) }
        }
        p.links {
            a.check href={ "../" (check) } { "Check it yourself, in your browser" }
            a href={ (id) ".json" } download { "Download the file" }
            a href=(list_name(0)) { "All proofs on this site" }
        }
        @for section in sections {
            h2 { (section.heading) }
            @if !section.lead.is_empty() { p.source { (section.lead) } }
            dl {
                @for row in &section.rows {
                    dt { (row.label) } dd { (visible(&row.text)) @if !row.status.is_empty() { " (" (row.status) ")" } }
                }
            }
        }
        h2 { "Badge" }
        p { a href={ (id) ".svg" } { img src={ (id) ".svg" } alt=(format!("Badge: {}", badge_words(shown))); } }
        p.source { "To show it in Markdown" @if address.is_none() { ", with this site's address in place of each dot" } ":" }
        pre { code { "[![Payment proof](" (site) "/proofs/" (id) ".svg)](" (site) "/" (check) ")" } }
    };
    document(&format!("{decision}: the publisher's summary"), content)
}

fn badge_words(Shown { report, has_error, .. }: &Shown<'_>) -> String {
    let what =
        report.payment().map_or("statement".into(), |it| format!("payment {}", it.decision.past_tense()));
    format!("{}: {what}", if *has_error { "contradicted" } else { report.verdict.name() })
}

pub fn badge(shown: &Shown<'_>) -> String {
    let Shown { id, report, has_error } = *shown;
    let label = "publisher states";
    let value = badge_words(shown);
    let left = label.len() * CHARACTER_WIDTH + 8;
    let right = value.len() * CHARACTER_WIDTH + 4;
    let is_denial = report.payment().is_some_and(|payment| payment.decision == Decision::Deny);
    let colour = match report.verdict {
        verdict if has_error || verdict == Verdict::Failed => "#b3261e",
        verdict if is_denial && verdict.is_sound() => "#6b3fa0",
        Verdict::Verified => "#17694a",
        _ => "#8a5a00",
    };
    let title = format!("The publisher's statement, {value}. Follow the link to check it yourself.");
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(left + right) height="22" role="img" aria-label=(title) {
            title { (title) }
            a href={ "../" (live_check(id, report)) } target="_top" {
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

pub fn list_name(number: usize) -> String {
    if number == 0 { "index.html".into() } else { format!("list-{}.html", number + 1) }
}

pub fn list(index: &Index, rows: &[IndexRow], number: usize, pages: usize) -> String {
    let title = visible(&index.title()).into_owned();
    let content = html! {
        h1 { (title) }
        p.sentence { (index.describe()) }
        @for error in &index.errors { p.failed { "The audit finds an error: " (visible(error)) } }
        @for statement in &index.statements {
            p { a href={ (statement.file) ".html" } { (statement.sentence) } }
        }
        p { a.check href="../#published=all" { "Check them all, in your browser" } }
        ol start=(number * super::index::ROWS_A_PAGE + 1) {
            @for row in rows {
                li { a href={ (row.id) ".html" } { (visible(&row.headline())) } p.source { (visible(&row.details())) } }
            }
        }
        p.links {
            @if number > 0 { a href=(list_name(number - 1)) { "Newer proofs" } }
            @if number + 1 < pages { a href=(list_name(number + 1)) { "Older proofs" } }
        }
    };
    document(&title, content)
}
