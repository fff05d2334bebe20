//! An agent's payment request (`request.aprp`), held to its schema.

use ruint::aliases::U512;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::url::host_of;
use crate::{
    Time,
    crypto::{address::Address, is_lower_hex},
    json::{AnyObject, Json, NotNull, ShapeError, text_type},
};

fn has_length(text: &str, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&text.chars().count())
}

/// Characters that are `plain`, or after the first also among `punctuation`.
fn is_word(text: &str, plain: fn(char) -> bool, punctuation: &str) -> bool {
    text.starts_with(plain) && text.chars().all(|c| plain(c) || punctuation.contains(c))
}

fn is_lower_or_digit(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

fn is_amount(text: &str) -> bool {
    let is_digits = |part: &str| is_word(part, |c| c.is_ascii_digit(), "");
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    is_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && is_digits(fraction)
        && fraction.len() <= 18
}

fn is_ulid(text: &str) -> bool {
    let is_crockford = |c: char| c.is_ascii_digit() || (c.is_ascii_uppercase() && !"ILOU".contains(c));
    text.len() == 26 && text.starts_with(|c| ('0'..='7').contains(&c)) && text.chars().all(is_crockford)
}

text_type!(AgentId, "3 to 64 of a-z, 0-9, _ and -", |text| {
    has_length(text, 3..=64) && is_word(text, is_lower_or_digit, "_-")
});
text_type!(TaskId, "1 to 64 of A-Z, a-z, 0-9, ., _, : and -", |text| {
    has_length(text, 1..=64) && is_word(text, |c| c.is_ascii_alphanumeric(), "._:-")
});
text_type!(Token, "2 to 16 of A-Z and 0-9", |text| {
    has_length(text, 2..=16) && is_word(text, |c| c.is_ascii_uppercase() || c.is_ascii_digit(), "")
});
text_type!(ChainName, "2 to 32 of a-z, 0-9, _ and -", |text| {
    has_length(text, 2..=32) && is_word(text, is_lower_or_digit, "_-")
});
text_type!(Amount, "an amount such as \"0.25\", with at most 18 decimals", |text| is_amount(text));
text_type!(Nonce, "a ULID: 26 of 0-9 and A-Z but I, L, O and U", |text| is_ulid(text));

text_type!(Hash, "64 lower-case hex digits", |text| is_lower_hex(text, 64));
text_type!(UrlText, "at most 2048 characters", |text| has_length(text, 0..=2048));
text_type!(ShortName, "2 to 32 characters", |text| has_length(text, 2..=32));
text_type!(ContentType, "at most 128 characters", |text| has_length(text, 0..=128));
text_type!(ProviderSignature, "at most 256 characters", |text| has_length(text, 0..=256));
text_type!(Intent: "purchase_api_call" | "purchase_dataset" | "pay_compute_job" | "pay_agent_service" | "tip");
text_type!(Protocol: "x402" | "l402" | "erc20_transfer" | "smart_account_session");
text_type!(RiskClass: "low" | "medium" | "high" | "critical");
text_type!(Currency: "USD");
text_type!(Method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE");
text_type!(ResultKind: "json" | "file" | "receipt" | "none");
text_type!(DestinationType: "x402_endpoint" | "eoa" | "smart_account" | "erc20_transfer");

/// A `version` member that must be 1.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u64")]
pub(crate) struct VersionOne;

impl TryFrom<u64> for VersionOne {
    type Error = &'static str;

    fn try_from(version: u64) -> Result<Self, Self::Error> {
        if version == 1 { Ok(Self) } else { Err("1") }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct PaymentRequest {
    pub agent_id: AgentId,
    pub task_id: TaskId,
    pub intent: Intent,
    pub amount: Money,
    pub token: Token,
    destination: AnyObject,
    /// What `destination` says, whichever of its four forms it has.
    #[serde(skip)]
    pub to: Destination,
    pub payment_protocol: Protocol,
    pub chain: ChainName,
    pub provider_url: UrlText,
    pub x402_payload: Option<Challenge>,
    pub expiry: Time,
    pub nonce: Nonce,
    expected_result: Option<ExpectedResult>,
    pub risk_class: RiskClass,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct Money {
    pub value: Amount,
    currency: Currency,
}

/// What the provider asked for in its HTTP 402 answer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct Challenge {
    version: VersionOne,
    pub challenge_url: UrlText,
    method: Method,
    pub amount: Amount,
    pub asset: ShortName,
    pub chain: ShortName,
    pub recipient: Address,
    pub expires_at: Time,
    resource_hash: Option<Hash>,
    provider_signature: Option<ProviderSignature>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the members are only held to their form")]
struct ExpectedResult {
    kind: ResultKind,
    #[serde(default)]
    sha256: NotNull<Hash>,
    #[serde(default)]
    content_type: NotNull<ContentType>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Destination {
    pub endpoint: Option<UrlText>,
    pub method: Option<Method>,
    pub recipient: Option<Address>,
    /// The recipient in the letter case of the request, as the reference's rules read it.
    pub recipient_as_written: Option<String>,
    pub token_contract: Option<Address>,
}

impl Destination {
    /// serde's tagged enums buffer their content and lose its path, so the tag is matched here.
    fn read(json: &Json<'_>) -> Result<Self, ShapeError> {
        let only =
            |members: &[&str]| match json.members().iter().find(|(name, _)| !members.contains(&&**name)) {
                Some((name, value)) => {
                    Err(ShapeError::new(&crate::json::child_pointer("", name), "no such member", value))
                }
                None => Ok(()),
            };
        let mut destination = Self::default();
        match &*json.typed::<DestinationType>("/type")? {
            "x402_endpoint" => {
                only(&["type", "url", "method", "expected_recipient"])?;
                destination.method = Some(json.typed("/method")?);
                destination.endpoint = Some(json.typed("/url")?);
                destination.recipient = json.typed("/expected_recipient")?;
            }
            "erc20_transfer" => {
                only(&["type", "token_address", "recipient"])?;
                destination.token_contract = Some(json.typed("/token_address")?);
                destination.recipient = Some(json.typed("/recipient")?);
            }
            _ => {
                only(&["type", "address"])?;
                destination.recipient = Some(json.typed("/address")?);
            }
        }
        let written =
            ["expected_recipient", "recipient", "address"].into_iter().find_map(|name| json.get(name));
        destination.recipient_as_written = written.and_then(Json::as_str).map(Into::into);
        Ok(destination)
    }
}

impl PaymentRequest {
    pub fn read(json: &Json<'_>) -> Result<Self, ShapeError> {
        let request: Self = json.typed("")?;
        let to = Destination::read(json.at("/destination")).map_err(|error| error.under("/destination"))?;
        Ok(Self { to, ..request })
    }

    /// The amount for budgets; `None` when it is too large for a decimal, and so for any cap.
    pub fn usd(&self) -> Option<Decimal> {
        self.amount.value.parse().ok()
    }

    /// Where the request goes: the endpoint, or for a plain transfer the provider's address.
    pub fn url(&self) -> &str {
        self.to.endpoint.as_deref().unwrap_or(&self.provider_url)
    }

    /// When the request or its challenge runs out, whichever is first.
    pub fn deadline(&self) -> Time {
        self.x402_payload.as_ref().map_or(self.expiry, |challenge| challenge.expires_at.min(self.expiry))
    }

    /// Who gets the money: the address, or else the endpoint's host.
    pub fn payee(&self) -> String {
        match (&self.to.recipient, &self.to.endpoint) {
            (Some(address), _) => address.to_string(),
            (None, Some(url)) => host_of(url).unwrap_or(url).into(),
            (None, None) => String::new(),
        }
    }
}

impl Amount {
    /// The amount in units of 10^-`decimals`, if that is a whole number.
    pub fn scaled(&self, decimals: u32) -> Option<U512> {
        let (whole, fraction) = self.split_once('.').unwrap_or((self, ""));
        let fraction = fraction.trim_end_matches('0');
        let width = decimals as usize;
        U512::from_str_radix(&format!("{whole}{fraction:0<width$}"), 10)
            .ok()
            .filter(|_| fraction.len() <= width)
    }

    /// Compares exactly with a decimal that has no leading zeros, however many digits there are.
    pub fn is_less_than(&self, other: &str) -> bool {
        fn sortable(amount: &str) -> (usize, &str, &str) {
            let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
            (whole.len(), whole, fraction.trim_end_matches('0'))
        }
        sortable(self) < sortable(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_compare_exactly() {
        let exceeds = |a: &str, b: &str| Amount(b.into()).is_less_than(a);
        assert!(exceeds("10", "9.99") && exceeds("0.3", "0.25") && !exceeds("0.250", "0.25"));
        assert!(exceeds("100000000000000.000000000000000001", "100000000000000"));
    }
}
