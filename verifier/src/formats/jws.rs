//! A compact JWS. Pointers treat it as `{header, payload, signature}`.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};

use super::placed::Placed;
use crate::{
    check::Fault,
    json::{Json, ShapeError},
};

pub(super) struct Jws<'a> {
    pub path: String,
    pub header: Json<'static>,
    pub payload: Json<'static>,
    /// The first two parts and the dot between, exactly as received.
    pub message: &'a str,
    pub signature: Vec<u8>,
}

/// The JSON in one part. `values` counts towards the limit on JSON values.
pub(super) fn decode(part: &str, values: &mut usize) -> Option<Json<'static>> {
    let bytes = URL_SAFE_NO_PAD.decode(part).ok()?;
    Json::parse_counting(str::from_utf8(&bytes).ok()?, values).ok().map(Json::into_owned)
}

/// The header, for 0, or the payload, for 1, of what has three parts. It is only for recognising.
pub(super) fn peek(text: &str, part: usize) -> Option<Json<'static>> {
    let parts: Vec<&str> = text.splitn(4, '.').collect();
    decode(parts.get(part).filter(|_| parts.len() == 3)?, &mut 0).filter(Json::is_object)
}

impl<'a> Jws<'a> {
    pub fn read(text: &'a str, path: &str, values: &mut usize) -> Result<Self, Fault> {
        let wrong = |pointer: &str, expected: &str, found: &str| {
            Fault::from(ShapeError::new(&[path, pointer].concat(), expected, &found.into()))
        };
        let (message, signature) = text.rsplit_once('.').unwrap_or_default();
        let (header, payload) = message.split_once('.').unwrap_or_default();
        let mut object = |pointer: &str, part: &str| {
            let json = decode(part, values).filter(Json::is_object);
            let json = json.ok_or_else(|| wrong(pointer, "a JSON object in base64url", part))?;
            Placed { path: [path, pointer].concat(), json: &json }.require_unique_members()?;
            Ok::<_, Fault>(json)
        };
        Ok(Self {
            header: object("/header", header)?,
            payload: object("/payload", payload)?,
            signature: URL_SAFE_NO_PAD
                .decode(signature)
                .map_err(|_| wrong("/signature", "base64url", signature))?,
            path: path.into(),
            message,
        })
    }

    pub fn header(&self) -> Placed<'_> {
        Placed { path: format!("{}/header", self.path), json: &self.header }
    }

    pub fn payload(&self) -> Placed<'_> {
        Placed { path: format!("{}/payload", self.path), json: &self.payload }
    }
}

#[cfg(feature = "ecdsa")]
impl Jws<'_> {
    pub fn kid(&self) -> Option<&str> {
        self.header.text("/kid")
    }

    /// Its `alg`. It refuses one that signs nothing or needs a shared secret, and any header that must be understood.
    pub fn algorithm(&self) -> Result<&str, Fault> {
        let header = self.header();
        header.require(self.header.get("crit").is_none(), "/crit", "no such member")?;
        let name =
            self.header.text("/alg").filter(|it| !it.eq_ignore_ascii_case("none") && !it.starts_with("HS"));
        name.ok_or_else(|| header.wrong("/alg", "an algorithm with a public key"))
    }

    /// The key's curve must be the one that `alg` names.
    pub fn holds_under(&self, key: &crate::Key) -> bool {
        use crate::{
            Key,
            crypto::{ecdsa, ed25519},
        };
        let message = self.message.as_bytes();
        let signature = &self.signature[..];
        match (self.header.text("/alg"), key) {
            (Some("ES256"), Key::P256(point)) => ecdsa::signed_on_p256(point, message, signature),
            (Some("ES256K"), Key::Secp256k1(point)) => ecdsa::signed_on_secp256k1(point, message, signature),
            (Some("EdDSA"), Key::Ed25519(key)) => {
                signature.try_into().is_ok_and(|it| ed25519::signed(key, message, it))
            }
            _ => false,
        }
    }

    pub fn bad_signature(&self, subject: &str, key: &str) -> Fault {
        let path = format!("{}/signature", self.path);
        let signature = URL_SAFE_NO_PAD.encode(&self.signature);
        Fault::bad_signature("signature.invalid", &path, subject, key, &signature)
    }
}
