//! A rule's `when` expression: its grammar and its value.

use std::{borrow::Cow, cmp::Ordering, fmt};

use super::lexer::{Lexer, Token};
use crate::{limits, text::clip};

const KEYWORDS: [&str; 6] = ["and", "or", "not", "true", "false", "null"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ExpressionError {
    Invalid { offset: usize, problem: String },
    TooDeep { offset: usize },
}

impl ExpressionError {
    /// The byte of the expression that is at fault, and what is wrong there.
    pub fn located(&self) -> (usize, String) {
        match self {
            Self::Invalid { offset, problem } => (*offset, problem.clone()),
            Self::TooDeep { offset } => {
                (*offset, format!("nested deeper than {} levels", limits::RULE_DEPTH))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Bool(value) => value.fmt(formatter),
            Self::Number(value) => formatter.write_str(ryu_js::Buffer::new().format(*value)),
            Self::Text(text) => write!(formatter, "\"{}\"", clip(text, 200)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// `None` for a pairing that has no answer.
    fn between(self, left: &Value<'_>, right: &Value<'_>) -> Option<bool> {
        let ordering = match (left, right) {
            (Value::Number(left), Value::Number(right)) => left.partial_cmp(right)?,
            (Value::Text(left), Value::Text(right)) => left.cmp(right),
            (Value::Bool(_), Value::Bool(_)) | (Value::Null, _) | (_, Value::Null) => {
                return matches!(self, Self::Equal | Self::Unequal)
                    .then(|| (left == right) == (self == Self::Equal));
            }
            _ => return None,
        };
        let holds = match self {
            Self::Equal => Ordering::is_eq,
            Self::Unequal => Ordering::is_ne,
            Self::Less => Ordering::is_lt,
            Self::AtMost => Ordering::is_le,
            Self::Greater => Ordering::is_gt,
            Self::AtLeast => Ordering::is_ge,
        };
        Some(holds(ordering))
    }
}

pub(super) struct Expression<'a> {
    offset: usize,
    form: Form<'a>,
}

enum Form<'a> {
    Literal(Value<'a>),
    Path(String),
    Not(Box<Expression<'a>>),
    Compare(Comparison, Box<[Expression<'a>; 2]>),
    /// A run of `or` (which stops at true) or of `and` (at false). Flat, so its length costs no stack.
    Run {
        stops_at: bool,
        terms: Vec<Expression<'a>>,
    },
}

/// Gives a path's value.
pub(super) type Lookup<'l, 'v> = dyn FnMut(&str) -> Option<Value<'v>> + 'l;

impl<'a> Expression<'a> {
    pub fn parse(source: &'a str) -> Result<Self, ExpressionError> {
        let mut lexer = Lexer::new(source)?;
        let expression = run(&mut lexer, "or", 0)?;
        match lexer.token {
            Token::End => Ok(expression),
            _ => Err(lexer.error("expected and, or, or the end of the rule")),
        }
    }

    pub fn is_true<'v>(&'v self, lookup: &mut Lookup<'_, 'v>) -> Result<bool, ExpressionError> {
        self.truth(lookup, true)
    }

    /// Evaluates every term, also those that `and` and `or` would pass over, to find errors early.
    pub fn try_every_term<'v>(&'v self, lookup: &mut Lookup<'_, 'v>) -> Result<(), ExpressionError> {
        self.truth(lookup, false).map(drop)
    }

    fn truth<'v>(&'v self, lookup: &mut Lookup<'_, 'v>, stop_early: bool) -> Result<bool, ExpressionError> {
        match self.value(lookup, stop_early)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(self.error(format!("{other} is neither true nor false"))),
        }
    }

    fn value<'v>(
        &'v self,
        lookup: &mut Lookup<'_, 'v>,
        stop_early: bool,
    ) -> Result<Value<'v>, ExpressionError> {
        match &self.form {
            Form::Literal(value) => Ok(value.borrowed()),
            Form::Path(path) => {
                lookup(path).ok_or_else(|| self.error(format!("there is no value {}", clip(path, 80))))
            }
            Form::Not(inner) => Ok(Value::Bool(!inner.truth(lookup, stop_early)?)),
            Form::Compare(comparison, sides) => {
                let (left, right) =
                    (sides[0].value(lookup, stop_early)?, sides[1].value(lookup, stop_early)?);
                let holds = comparison.between(&left, &right).map(Value::Bool);
                holds.ok_or_else(|| self.error(format!("{left} and {right} cannot be compared in this way")))
            }
            Form::Run { stops_at, terms } => {
                for term in terms {
                    if term.truth(lookup, stop_early)? == *stops_at && stop_early {
                        return Ok(Value::Bool(*stops_at));
                    }
                }
                Ok(Value::Bool(!stops_at))
            }
        }
    }

    fn error(&self, problem: String) -> ExpressionError {
        ExpressionError::Invalid { offset: self.offset, problem }
    }
}

type Parsed<'a> = Result<Expression<'a>, ExpressionError>;

fn run<'a>(lexer: &mut Lexer<'a>, joiner: &'static str, depth: usize) -> Parsed<'a> {
    let term = |lexer: &mut Lexer<'a>| {
        if joiner == "or" { run(lexer, "and", depth) } else { negation(lexer, depth) }
    };
    let first = term(lexer)?;
    if lexer.token != Token::Word(joiner) {
        return Ok(first);
    }
    let (offset, mut terms) = (first.offset, vec![first]);
    while lexer.token == Token::Word(joiner) {
        lexer.advance()?;
        terms.push(term(lexer)?);
    }
    Ok(Expression { offset, form: Form::Run { stops_at: joiner == "or", terms } })
}

fn negation<'a>(lexer: &mut Lexer<'a>, depth: usize) -> Parsed<'a> {
    let offset = lexer.offset;
    if lexer.token == Token::Word("not") {
        let depth = descend(lexer, depth)?;
        return Ok(Expression { offset, form: Form::Not(Box::new(negation(lexer, depth)?)) });
    }
    let left = operand(lexer, depth)?;
    let Token::Compare(comparison) = lexer.token else { return Ok(left) };
    lexer.advance()?;
    Ok(Expression { offset, form: Form::Compare(comparison, Box::new([left, operand(lexer, depth)?])) })
}

fn operand<'a>(lexer: &mut Lexer<'a>, depth: usize) -> Parsed<'a> {
    let offset = lexer.offset;
    let literal = match &lexer.token {
        Token::Open => {
            let depth = descend(lexer, depth)?;
            let inner = run(lexer, "or", depth)?;
            if lexer.token != Token::Close {
                return Err(lexer.error("expected a closing parenthesis"));
            }
            return lexer.advance().map(|_| inner);
        }
        Token::Number(number) => Value::Number(*number),
        Token::Text(text) => Value::Text(text.clone()),
        Token::Word("true") => Value::Bool(true),
        Token::Word("false") => Value::Bool(false),
        Token::Word("null") => Value::Null,
        _ => return Ok(Expression { offset, form: Form::Path(path(lexer)?) }),
    };
    lexer.advance()?;
    Ok(Expression { offset, form: Form::Literal(literal) })
}

fn path(lexer: &mut Lexer<'_>) -> Result<String, ExpressionError> {
    let mut path = String::new();
    loop {
        match lexer.token {
            Token::Word(name) if !KEYWORDS.contains(&name) => path.push_str(name),
            _ => return Err(lexer.error("expected a value, or a name such as input.amount_usd")),
        }
        lexer.advance()?;
        if lexer.token != Token::Dot {
            return Ok(path);
        }
        path.push('.');
        lexer.advance()?;
    }
}

/// Steps over a `not` or an opening parenthesis.
fn descend(lexer: &mut Lexer<'_>, depth: usize) -> Result<usize, ExpressionError> {
    if depth == limits::RULE_DEPTH {
        return Err(ExpressionError::TooDeep { offset: lexer.offset });
    }
    lexer.advance().map(|_| depth + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(source: &str) -> Result<bool, ExpressionError> {
        Expression::parse(source)?.is_true(&mut |path| (path == "input.n").then_some(Value::Number(2.0)))
    }

    #[test]
    fn the_grammar_and_the_pairings() {
        for (source, expected) in [
            ("true or false and false", Some(true)),
            ("not input.n == 3", Some(true)),
            ("input\u{2003}.\nn >= 2. and 01 == 1 and -1 < 0", Some(true)),
            (r#""a\n\"" == "an\"" and "Z" < "a""#, Some(true)),
            ("null == null and null != 0", Some(true)),
            ("false and input.missing", Some(false)),
            ("true or (", None),
            ("input.missing or true", None),
            ("1 == \"1\"", None),
            ("true < false", None),
            ("null <= null", None),
            ("1 < 2 < 3", None),
            ("input.n", None),
            ("1.2.3 == 1", None),
            ("", None),
        ] {
            assert_eq!(evaluate(source).ok(), expected, "{source}");
        }
    }

    #[test]
    fn runs_are_flat_and_nesting_is_limited() {
        assert_eq!(evaluate(&("input.n == 1 or ".repeat(300_000) + "true")), Ok(true));
        let nested = |depth: usize| "(".repeat(depth) + "true" + &")".repeat(depth);
        assert_eq!(evaluate(&nested(64)), Ok(true));
        assert_eq!(evaluate(&nested(65)), Err(ExpressionError::TooDeep { offset: 64 }));
        assert!(matches!(evaluate(&("not ".repeat(300_000) + "true")), Err(ExpressionError::TooDeep { .. })));
    }
}
