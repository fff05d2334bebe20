//! The tokens of a rule's `when` expression.

use std::borrow::Cow;

use super::{Comparison, ExpressionError};
use crate::json::nearest_double;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(f64),
    Text(Cow<'a, str>),
    Compare(Comparison),
    Dot,
    Open,
    Close,
    End,
}

const SYMBOLS: [(&str, Token<'static>); 9] = [
    ("==", Token::Compare(Comparison::Equal)),
    ("!=", Token::Compare(Comparison::Unequal)),
    ("<=", Token::Compare(Comparison::AtMost)),
    (">=", Token::Compare(Comparison::AtLeast)),
    ("<", Token::Compare(Comparison::Less)),
    (">", Token::Compare(Comparison::Greater)),
    (".", Token::Dot),
    ("(", Token::Open),
    (")", Token::Close),
];

/// Unlike in JSON, `01` and `1.` are numbers, and one too large for a double is infinite.
fn number(text: &str) -> Option<f64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1.0, text), |digits| (-1.0, digits));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    let magnitude = || nearest_double(&[whole, ".", fraction, "0"].concat()).unwrap_or(f64::INFINITY);
    (!fraction.contains('.')).then(|| sign * magnitude())
}

/// Looks one token ahead.
pub(super) struct Lexer<'a> {
    source: &'a str,
    rest: &'a str,
    pub token: Token<'a>,
    /// The byte at which `token` starts.
    pub offset: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Result<Self, ExpressionError> {
        let mut lexer = Self { source, rest: source, token: Token::End, offset: 0 };
        lexer.advance()?;
        Ok(lexer)
    }

    /// Gives the current token, and reads the next.
    pub fn advance(&mut self) -> Result<Token<'a>, ExpressionError> {
        self.rest = self.rest.trim_start();
        self.offset = self.source.len() - self.rest.len();
        let next = self.read()?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    pub fn error(&self, problem: &str) -> ExpressionError {
        ExpressionError::Invalid { offset: self.offset, problem: problem.into() }
    }

    fn read(&mut self) -> Result<Token<'a>, ExpressionError> {
        match self.rest.as_bytes() {
            [] => Ok(Token::End),
            [b'"', ..] => self.text(),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                let digits = self.take(|byte| byte.is_ascii_digit() || byte == b'.');
                number(digits).map(Token::Number).ok_or_else(|| self.error("this is not a number"))
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                Ok(Token::Word(self.take(|byte| byte.is_ascii_alphanumeric() || byte == b'_')))
            }
            [first, ..] => {
                let symbols = &SYMBOLS;
                let Some((symbol, token)) = symbols.iter().find(|(symbol, _)| self.rest.starts_with(symbol))
                else {
                    return Err(self.error(match first {
                        b'=' => "write == to compare",
                        b'&' | b'|' | b'!' => "write the words and, or and not",
                        b'\'' => "put text in double quotes",
                        _ => "this character has no meaning in a rule",
                    }));
                };
                self.rest = &self.rest[symbol.len()..];
                Ok(token.clone())
            }
        }
    }

    /// The first byte, and those after it that `goes_on` accepts.
    fn take(&mut self, goes_on: fn(u8) -> bool) -> &'a str {
        let length = 1 + self.rest.bytes().skip(1).take_while(|&byte| goes_on(byte)).count();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn text(&mut self) -> Result<Token<'a>, ExpressionError> {
        let mut text = String::new();
        let mut characters = self.rest[1..].chars();
        while let Some(character) = characters.next() {
            match character {
                '"' => {
                    self.rest = characters.as_str();
                    return Ok(Token::Text(text.into()));
                }
                '\\' => text.extend(characters.next()),
                _ => text.push(character),
            }
        }
        Err(self.error("this text has no closing quote"))
    }
}
