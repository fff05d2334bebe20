//! Why text is not JSON.

/// Why text is not JSON, or is more than the limits allow.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum JsonError {
    #[error("there is no text")]
    Empty,
    #[error("the JSON stops at line {line} before it is complete")]
    CutShort { line: usize },
    #[error("{0}")]
    Invalid(String),
    #[error("the JSON is nested deeper than the limit of 127 levels")]
    TooDeep,
    #[error("the JSON holds more values than the limit of {}", crate::limits::JSON_VALUES)]
    TooManyValues,
}

impl JsonError {
    /// Names the common accidents, which the parser's own message does not.
    pub(crate) fn of(text: &str, error: &serde_json::Error) -> Self {
        let start = text.trim_start();
        let line = error.line();
        let at_fault = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let at_fault = (0..error.column()).rev().find_map(|start| at_fault.get(start..)).unwrap_or(at_fault);
        if start.is_empty() {
            Self::Empty
        } else if error.is_eof() || (line > text.lines().count() && start.starts_with(['{', '['])) {
            Self::CutShort { line: line.min(text.lines().count()) }
        } else if error.to_string().starts_with("recursion limit") {
            Self::TooDeep
        } else if start.starts_with("```") {
            Self::Invalid("it stands between the ``` lines of a Markdown code block".into())
        } else if at_fault.starts_with(['/', '#']) {
            Self::Invalid(format!("line {line} has a comment"))
        } else if at_fault.starts_with(['“', '”', '„']) {
            Self::Invalid(format!("line {line} has typographic quotes, as word processors write"))
        } else if at_fault.starts_with(char::is_whitespace) && !at_fault.starts_with(|c: char| c.is_ascii()) {
            Self::Invalid(format!("line {line} has a no-break space, as mail programs write"))
        } else {
            Self::Invalid(error.to_string())
        }
    }
}
