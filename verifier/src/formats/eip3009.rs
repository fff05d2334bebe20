//! EIP-3009: a token holder's signed permission for one transfer.

use super::eip712::{self, Field};
use crate::{
    crypto::ethereum::Word,
    json::{Json, ShapeError},
};

pub(super) const FIELDS: [Field; 6] = [
    ("address", "from"),
    ("address", "to"),
    ("uint256", "value"),
    ("uint256", "validAfter"),
    ("uint256", "validBefore"),
    ("bytes32", "nonce"),
];

/// What the payer signs. `domain` names the token and its chain.
pub(super) fn digest(domain: &Json<'_>, authorization: &Json<'_>) -> Result<Word, ShapeError> {
    let message = eip712::struct_hash("TransferWithAuthorization", &FIELDS, authorization)?;
    Ok(eip712::digest(&eip712::domain_hash(domain)?, &message))
}
