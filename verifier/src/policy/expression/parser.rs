//! The grammar of a rule's expression, by recursive descent.

use super::{
    Expression, ExpressionError, Form, Value,
    lexer::{Lexer, Token},
};
use crate::limits;

const KEYWORDS: [&str; 6] = ["and", "or", "not", "true", "false", "null"];

type Parsed<'a> = Result<Expression<'a>, ExpressionError>;

pub(super) fn parse(source: &str) -> Parsed<'_> {
    let mut lexer = Lexer::new(source)?;
    let expression = run(&mut lexer, "or", 0)?;
    match lexer.token {
        Token::End => Ok(expression),
        _ => Err(lexer.error("expected and, or, or the end of the rule")),
    }
}

fn run<'a>(lexer: &mut Lexer<'a>, joiner: &'static str, depth: usize) -> Parsed<'a> {
    let term = |lexer: &mut Lexer<'a>| {
        if joiner == "or" { run(lexer, "and", depth) } else { negation(lexer, depth) }
    };
    let first = term(lexer)?;
    if lexer.token != Token::Word(joiner) {
        return Ok(first);
    }
    let offset = first.offset;
    let mut terms = vec![first];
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
