//! Where curl's standard error goes to the same file as a long body, it lands in the middle of that body.

use std::borrow::Cow;

/// Each runs to the end of its line.
const REMARKS: [&str; 3] = ["* Connection #", "* Closing connection", "* TLSv1"];
const LONGEST_REMARK: usize = 300;
/// What `--trace-time` puts before a remark.
const TIME: &str = "00:00:00.000000 ";
/// The progress meter ends in no line break, so the body's digits may run into its own.
const METER_WIDTH: usize = 78;

/// The text without curl's remarks and progress meter.
pub(super) fn without_remarks(text: &str) -> Cow<'_, str> {
    let mut kept = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(['*', '{', '}', '\r']) {
        let rest = &text[start..];
        if start >= copied
            && let Some(length) = remark_length(rest).or_else(|| meter_length(rest))
        {
            kept.push_str(without_time(&text[copied..start]));
            copied = start + length;
        }
    }
    if copied == 0 { text.into() } else { (kept + &text[copied..]).into() }
}

fn remark_length(text: &str) -> Option<usize> {
    let counted = text.strip_prefix("{ [").or(text.strip_prefix("} ["));
    let is_count = counted.is_some_and(|it| without_digits(it).starts_with(" bytes data]"));
    if !is_count && !REMARKS.iter().any(|start| text.starts_with(start)) {
        return None;
    }
    // A quote shows that this is JSON which only mentions a remark.
    let mut line = text.bytes().take(LONGEST_REMARK).take_while(|byte| *byte != b'"');
    Some(line.position(|byte| byte == b'\n')? + 1)
}

fn meter_length(text: &str) -> Option<usize> {
    let meter = text.strip_prefix('\r')?;
    let rest = after_table(meter).or_else(|| after_bar(meter))?;
    Some(text.len() - rest.trim_prefix('\n').len())
}

fn after_table(text: &str) -> Option<&str> {
    let (table, rest) = text.split_at_checked(METER_WIDTH)?;
    let is_table = table.contains(':') && table.chars().all(|it| "0123456789 .:-kMGTdh".contains(it));
    is_table.then_some(rest)
}

fn after_bar(text: &str) -> Option<&str> {
    let tenths = without_digits(text.trim_start_matches(['#', ' '])).strip_prefix('.')?;
    without_digits(tenths).strip_prefix('%')
}

fn without_digits(text: &str) -> &str {
    text.trim_start_matches(|it: char| it.is_ascii_digit())
}

fn without_time(text: &str) -> &str {
    let is_time = |end: &str| end.replace(|it: char| it.is_ascii_digit(), "0") == TIME;
    let parts = text.split_at_checked(text.len().saturating_sub(TIME.len()));
    parts.filter(|(_, end)| is_time(end)).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_curl_wrote_is_taken_out() {
        let meter = "\r100  5000    0  5000    0     0   4152      0 --:--:--  0:00:01 --:--:--  4152";
        let bar = "\r######## 100.0%\n";
        for remark in
            [meter, bar, "{ [512 bytes data]\n", "09:06:23.556396 * Connection #0 to host a left intact\n"]
        {
            assert_eq!(without_remarks(&format!("0x12{remark}34ab")), "0x1234ab");
        }
        for other in ["{\"log\": \"* Connection #0\"}\n", "a\r\n100%\r\n", "} [info] eyJ4\n"] {
            assert_eq!(without_remarks(other), other);
        }
    }
}
