//! Text for a terminal. Whatever goes through [`Screen`] is escaped, so that a file cannot move the cursor.

pub mod audit;
pub mod report;

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice, adapter::strip_str};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use capsule_verifier::{Verdict, text::visible};
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const AMBER: Style = AnsiColor::Yellow.on_default().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();

/// A column is padded to at most this width, so that one long value does not push all the others away.
const WIDEST_COLUMN: usize = 90;
/// Longer lists are cut; the exports hold everything.
const MOST_ROWS: usize = 40;

pub type Cell = (Style, String);

pub fn cell(style: Style, text: impl Into<String>) -> Cell {
    (style, text.into())
}

pub fn verdict_cell(verdict: Verdict, words: &str) -> Cell {
    let (style, mark) = match verdict {
        Verdict::Verified => (GREEN, '✓'),
        Verdict::Intact | Verdict::Incomplete => (AMBER, '!'),
        Verdict::Failed => (RED, '✗'),
        Verdict::Unreadable => (BOLD, '?'),
    };
    (style, format!("{mark} {words}"))
}

fn cut(rows: impl Iterator<Item = Vec<Cell>>) -> Vec<Vec<Cell>> {
    let mut rows: Vec<_> = rows.take(MOST_ROWS + 1).collect();
    if let Some(extra) = rows.get_mut(MOST_ROWS) {
        *extra = vec![cell(DIM, "and more: see --json")];
    }
    rows
}

#[derive(Default)]
pub struct Screen(String);

impl Screen {
    pub fn line(&mut self, style: Style, text: &str) -> &mut Self {
        self.table("", &[vec![cell(style, text)]])
    }

    /// Rows whose columns line up.
    pub fn table(&mut self, indent: &str, rows: &[Vec<Cell>]) -> &mut Self {
        let mut widths: Vec<usize> = vec![];
        for row in rows {
            widths.resize(widths.len().max(row.len()), 0);
            // A row's last cell is not padded, so it may be as long as it likes.
            for (width, (_, text)) in widths.iter_mut().zip(row).take(row.len().saturating_sub(1)) {
                *width = visible(text).width().clamp(*width, WIDEST_COLUMN);
            }
        }
        for row in rows {
            let mut gap = indent.len();
            for ((style, text), width) in row.iter().zip(&widths) {
                let text = visible(text);
                if !text.is_empty() {
                    self.0 += &format!("{:gap$}{style}{text}{style:#}", "");
                    gap = 0;
                }
                gap += width.saturating_sub(text.width()) + 2;
            }
            self.0.push('\n');
        }
        self
    }

    /// A blank line and a table under a heading, unless the table is empty.
    pub fn section(&mut self, heading: &str, rows: &[Vec<Cell>]) -> &mut Self {
        if !rows.is_empty() {
            self.0.push('\n');
            self.line(BOLD, heading).table("  ", rows);
        }
        self
    }

    pub fn print(&self) -> Result<()> {
        // The stream would strip the styles too, but with one write for each line.
        if AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            return print_raw(&strip_str(&self.0).to_string());
        }
        forgive_closed_pipe(anstream::stdout().lock().write_all(self.0.as_bytes()))
    }
}

/// Prints text for programs, which the verifier has already made safe.
pub fn print_raw(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    forgive_closed_pipe(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print_raw(&format!("{}\n", visible(&value.to_string())))
}

/// A reader such as `head` may leave early, and the exit code must still tell the result.
fn forgive_closed_pipe(written: io::Result<()>) -> Result<()> {
    written
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        .context("cannot print")
}

pub fn complain(label: &str, message: &str) {
    let _ = writeln!(anstream::stderr(), "{RED}{label}:{RED:#} {}", visible(message));
}
