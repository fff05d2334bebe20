//! The gate's three requests. None approves, confirms or changes the policy.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequestParts, Path, State, rejection::BytesRejection},
    http::{HeaderMap, StatusCode, header, request::Parts},
    routing::{get, post},
};
use capsule_verifier::{Source, input::decode};
use tower_http::timeout::TimeoutLayer;

use super::{Gate, payments, reply::Reply, reports};
use crate::tokens::Tokens;

const MOST_BODY_BYTES: usize = 64 * 1024;
const REQUEST_TIME: Duration = Duration::from_secs(10);
const LONGEST_KEY: usize = 256;

type Body = Result<Bytes, BytesRejection>;

pub fn router(gate: Arc<Gate>) -> Router {
    Router::new()
        .route("/v1/payments", post(ask))
        .route("/v1/payments/{id}", get(read))
        .route("/v1/payments/{id}/report", post(report))
        .fallback(async || Reply::error(StatusCode::NOT_FOUND, "the gate has no such address"))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(TimeoutLayer::with_status_code(StatusCode::REQUEST_TIMEOUT, REQUEST_TIME))
        .with_state(gate)
}

/// The holder of a valid token, within its rate.
struct Agent(String);

impl FromRequestParts<Arc<Gate>> for Agent {
    type Rejection = Reply;

    async fn from_request_parts(parts: &mut Parts, gate: &Arc<Gate>) -> Result<Self, Reply> {
        let tokens = Tokens::read(&gate.home)?;
        let agent = bearer_token(&parts.headers).and_then(|token| tokens.agent_with(token));
        let why = "give a token from `capsule token add` as \"Authorization: Bearer TOKEN\"";
        let agent = agent.ok_or_else(|| Reply::error(StatusCode::UNAUTHORIZED, why))?.to_owned();
        match gate.rates.check_key(&agent) {
            Ok(()) => Ok(Self(agent)),
            Err(_) => Err(Reply::error(StatusCode::TOO_MANY_REQUESTS, "this agent asks too often")),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn text(body: Body) -> Result<String, Reply> {
    let why = format!("the body cannot be read, or is larger than the limit of {MOST_BODY_BYTES} bytes");
    let bytes = body.map_err(|rejection| Reply::error(rejection.status(), why))?;
    let text = decode(&bytes);
    let text = Source::new("", &bytes, &text).faithful_text();
    text.map(Into::into).map_err(|why| Reply::refusal(why.to_string()))
}

/// The ledger waits for its lock and for the disk, which the threads that serve connections must not.
async fn on_ledger(work: impl FnOnce() -> Result<Reply> + Send + 'static) -> Result<Reply, Reply> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)??)
}

async fn ask(
    State(gate): State<Arc<Gate>>,
    Agent(agent): Agent,
    headers: HeaderMap,
    body: Body,
) -> Result<Reply, Reply> {
    let text = text(body)?;
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok());
    let key = key.filter(|key| (1..=LONGEST_KEY).contains(&key.len())).map(String::from);
    let why =
        format!("give an Idempotency-Key of up to {LONGEST_KEY} ASCII characters, and repeat it in a retry");
    let key = key.ok_or_else(|| Reply::refusal(why))?;
    on_ledger(move || payments::ask(&gate, &agent, &key, &text)).await
}

async fn read(
    State(gate): State<Arc<Gate>>,
    Agent(agent): Agent,
    Path(id): Path<String>,
) -> Result<Reply, Reply> {
    on_ledger(move || payments::read(&gate, &agent, &id)).await
}

async fn report(
    State(gate): State<Arc<Gate>>,
    Agent(agent): Agent,
    Path(id): Path<String>,
    body: Body,
) -> Result<Reply, Reply> {
    let text = text(body)?;
    on_ledger(move || reports::take(&gate, &agent, &id, &text)).await
}
