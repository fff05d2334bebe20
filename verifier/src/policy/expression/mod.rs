//! A rule's `when` expression, and its evaluation.

mod lexer;
mod parser;
mod value;

use value::Comparison;
pub(super) use value::Value;

use crate::{limits, text::clip};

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

/// What an expression's paths stand for.
pub(super) trait Lookup<'v> {
    fn value(&mut self, path: &str) -> Option<Value<'v>>;

    /// Whether the value at `path` is the one that `text` spells, where it can be spelt in several ways.
    fn is_spelt(&self, _path: &str, _text: &str) -> Option<bool> {
        None
    }
}

/// A path that is held against a literal.
pub(super) struct LiteralTest<'e> {
    pub path: &'e str,
    pub literal: &'e Value<'e>,
    /// Whether it asks which is greater, and not whether they are equal.
    pub is_ordering: bool,
    /// The byte at which the literal starts.
    pub offset: usize,
}

impl<'a> Expression<'a> {
    pub fn parse(source: &'a str) -> Result<Self, ExpressionError> {
        parser::parse(source)
    }

    pub fn is_true<'v>(&'v self, lookup: &mut dyn Lookup<'v>) -> Result<bool, ExpressionError> {
        self.truth(lookup, true)
    }

    /// Evaluates every term, also those that `and` and `or` would pass over, to find errors early.
    pub fn try_every_term<'v>(&'v self, lookup: &mut dyn Lookup<'v>) -> Result<(), ExpressionError> {
        self.truth(lookup, false).map(drop)
    }

    pub fn literal_tests(&self) -> Vec<LiteralTest<'_>> {
        match &self.form {
            Form::Literal(_) | Form::Path(_) => vec![],
            Form::Not(inner) => inner.literal_tests(),
            Form::Compare(_, sides) => {
                sides.iter().flat_map(Self::literal_tests).chain(self.as_literal_test()).collect()
            }
            Form::Run { terms, .. } => terms.iter().flat_map(Self::literal_tests).collect(),
        }
    }

    fn as_literal_test(&self) -> Option<LiteralTest<'_>> {
        let Form::Compare(comparison, sides) = &self.form else { return None };
        let is_ordering = !matches!(comparison, Comparison::Equal | Comparison::Unequal);
        match &**sides {
            [Self { form: Form::Path(path), .. }, Self { form: Form::Literal(literal), offset }]
            | [Self { form: Form::Literal(literal), offset }, Self { form: Form::Path(path), .. }] => {
                Some(LiteralTest { path, literal, is_ordering, offset: *offset })
            }
            _ => None,
        }
    }

    fn truth<'v>(&'v self, lookup: &mut dyn Lookup<'v>, stop_early: bool) -> Result<bool, ExpressionError> {
        match self.value(lookup, stop_early)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(self.error(format!("{other} is neither true nor false"))),
        }
    }

    fn value<'v>(
        &'v self,
        lookup: &mut dyn Lookup<'v>,
        stop_early: bool,
    ) -> Result<Value<'v>, ExpressionError> {
        match &self.form {
            Form::Literal(value) => Ok(value.borrowed()),
            Form::Path(path) => {
                lookup.value(path).ok_or_else(|| self.error(format!("there is no value {}", clip(path, 80))))
            }
            Form::Not(inner) => Ok(Value::Bool(!inner.truth(lookup, stop_early)?)),
            Form::Compare(comparison, sides) => {
                let left = sides[0].value(lookup, stop_early)?;
                let right = sides[1].value(lookup, stop_early)?;
                if let Some(LiteralTest { is_ordering: false, path, literal: Value::Text(text), .. }) =
                    self.as_literal_test()
                    && let Some(is_same) = lookup.is_spelt(path, text)
                {
                    return Ok(Value::Bool(is_same == (*comparison == Comparison::Equal)));
                }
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

#[cfg(test)]
mod tests {
    use super::*;

    struct OneNumber;

    impl<'v> Lookup<'v> for OneNumber {
        fn value(&mut self, path: &str) -> Option<Value<'v>> {
            (path == "input.n").then_some(Value::Number(2.0))
        }
    }

    fn evaluate(source: &str) -> Result<bool, ExpressionError> {
        Expression::parse(source)?.is_true(&mut OneNumber)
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
