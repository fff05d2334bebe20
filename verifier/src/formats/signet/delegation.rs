//! A version 4 receipt's chain of delegations, from a root key to the agent.

use super::{
    receipt::{Checker, key, time},
    shape,
};
use crate::{
    Key,
    check::{Fault, Rule},
    formats::receipts::Placed,
    json::Json,
};

const LONGEST_CHAIN: usize = 16;
/// A delegation must outlast the call by this many seconds.
const EXPIRY_MARGIN: i32 = 60;

const CHAIN_CHANGED: Rule =
    Rule("signet.delegation_changed", "The delegations are not the ones that the agent signed for.");
const BROKEN: Rule =
    Rule("signet.delegation_broken", "The delegations do not lead from the root key to the agent.");
const OUT_OF_SCOPE: Rule =
    Rule("signet.out_of_scope", "A delegation or the call goes beyond what was delegated.");

pub(super) fn check(checker: &mut Checker<'_>, receipt: &Placed<'_>, signer: Key) -> Result<(), Fault> {
    let authorization = receipt.child("/authorization");
    let chain = authorization.child("/chain");
    let tokens = Placed::all(&chain.path, chain.json.items());
    chain.require((1..=LONGEST_CHAIN).contains(&tokens.len()), "", "1 to 16 delegations")?;
    chain.require(!chain.json.holds(Json::is_huge_integer), "", "no integer past 2^53 - 1")?;
    checker.require(CHAIN_CHANGED.same(
        &chain.path,
        authorization.text("/chain_hash")?,
        &chain.json.hash().prefixed(),
    ));

    let mut holders = vec![key(&authorization, "/root_pubkey")?];
    for (index, token) in tokens.iter().enumerate() {
        token.require(token.json.at("/v").as_u64() == Some(1), "/v", "1")?;
        let mut ignored = vec![];
        let delegator = checker.verify(
            token,
            &shape::rebuild(token, shape::TOKEN, &mut ignored)?,
            "/delegator/pubkey",
        )?;
        // The agent's hash covers these, but the delegator never signed them.
        checker.unsigned.extend(ignored.into_iter().filter(|pointer| *pointer != token.pointer("/sig")));
        let path = token.pointer("/delegator/pubkey");
        checker.require(BROKEN.same(&path, &holders[index].to_string(), &delegator.to_string()));
        holders.push(key(token, "/delegate/pubkey")?);
        let parent = index.checked_sub(1).map(|parent| tokens[parent].child("/scope"));
        checker.require(require_scope(
            &token.child("/scope"),
            parent.as_ref(),
            tokens.len() - index - 1,
            receipt,
        ));
    }
    let path = receipt.pointer("/signer/pubkey");
    checker.require(BROKEN.same(&path, &holders[tokens.len()].to_string(), &signer.to_string()));

    // Trust flows down the chain from the first key that has it.
    let anchor = holders.iter().position(|key| checker.signatures.would_confirm(*key)).unwrap_or_default();
    let role = if anchor == 0 { "root" } else { "delegate" };
    checker.signatures.anchor(role, holders[anchor], &authorization.pointer("/root_pubkey"));
    holders[..anchor].iter().for_each(|key| checker.name_unconfirmed("delegator", *key));
    holders[anchor + 1..].iter().for_each(|key| checker.signatures.name("delegate, by signature", *key));
    Ok(())
}

fn require_scope(
    scope: &Placed<'_>,
    parent: Option<&Placed<'_>>,
    later_tokens: usize,
    receipt: &Placed<'_>,
) -> Result<(), Fault> {
    let within = |holds: bool, pointer: &str, expected: &str| {
        OUT_OF_SCOPE.require(holds, &scope.pointer(pointer), expected, &scope.json.at(pointer).canonical())
    };
    let depth = |scope: &Placed<'_>| scope.read("/max_depth", "a whole number", Json::as_u64);
    let expiry = |scope: &Placed<'_>| {
        (!scope.json.at("/expires").is_null()).then(|| time(scope, "/expires")).transpose()
    };
    within(depth(scope)? >= later_tokens as u64, "/max_depth", "room for the later delegations")?;
    let called = time(receipt, "/ts")?.plus_seconds(EXPIRY_MARGIN);
    within(
        expiry(scope)?.is_none_or(|expiry| expiry >= called),
        "/expires",
        "a minute or more after the call",
    )?;
    if let Some(parent) = parent {
        within(depth(scope)? < depth(parent)?, "/max_depth", "less than the delegator's")?;
        let (own, inherited) = (expiry(scope)?, expiry(parent)?);
        within(
            inherited.is_none_or(|latest| own.is_some_and(|own| own <= latest)),
            "/expires",
            "no later than the delegator's",
        )?;
    }
    for (list, used) in [("/tools", "/action/tool"), ("/targets", "/action/target")] {
        let granted = Grant::read(scope, list)?;
        if let Some(parent) = parent {
            within(Grant::read(parent, list)?.includes(&granted), list, "no more than the delegator has")?;
        }
        let used = receipt.text(used)?;
        within(
            later_tokens > 0 || granted.includes(&Grant::Only(vec![used])),
            list,
            &format!("a list with {used}"),
        )?;
    }
    Ok(())
}

enum Grant<'a> {
    Everything,
    /// In order.
    Only(Vec<&'a str>),
}

impl<'a> Grant<'a> {
    fn read(scope: &Placed<'a>, list: &str) -> Result<Self, Fault> {
        let mut names: Vec<&str> = scope.json.typed(list).map_err(|error| error.under(&scope.path))?;
        names.sort_unstable();
        Ok(if names == ["*"] { Self::Everything } else { Self::Only(names) })
    }

    fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Everything, _) => true,
            (Self::Only(_), Self::Everything) => false,
            (Self::Only(own), Self::Only(others)) => {
                others.iter().all(|name| own.binary_search(name).is_ok())
            }
        }
    }
}
