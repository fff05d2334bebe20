//! A version 4 receipt's chain of delegations, from a root key to the agent.

use std::collections::BTreeSet;

use super::{
    model::{Authorization, Call, Scope, Token},
    receipt::Checker,
    shape,
};
use crate::{
    check::{Fault, Requirement},
    formats::placed::Placed,
    json::Json,
    time::Time,
};

const LONGEST_CHAIN: usize = 16;
/// A delegation must outlast the call by this many seconds.
const EXPIRY_MARGIN: i32 = 60;

const CHAIN_CHANGED: Requirement =
    Requirement("signet.delegation_changed", "The delegations are not the ones that the agent signed for.");
const BROKEN: Requirement =
    Requirement("signet.delegation_broken", "The delegations do not lead from the root key to the agent.");
const OUT_OF_SCOPE: Requirement =
    Requirement("signet.out_of_scope", "A delegation or the call goes beyond what was delegated.");

pub(super) fn check(checker: &mut Checker<'_>, receipt: &Placed<'_>, call: &Call) -> Result<(), Fault> {
    let at = receipt.child("/authorization");
    let (authorization, chain): (Authorization<'_>, _) = (at.model()?, at.child("/chain"));
    let tokens = chain.items();
    chain.require((1..=LONGEST_CHAIN).contains(&tokens.len()), "", "1 to 16 delegations")?;
    chain.require(!chain.json.holds(Json::is_huge_integer), "", "no integer past 2^53 - 1")?;
    checker.require(CHAIN_CHANGED.same(&chain.path, authorization.chain_hash, &chain.json.hash().prefixed()));

    let called: Time = receipt.child("/ts").model()?;
    let mut holders = vec![authorization.root_pubkey.key()];
    let mut parent = None;
    for (index, placed) in tokens.iter().enumerate() {
        let token: Token<'_> = placed.model()?;
        placed.require(token.v == 1, "/v", "1")?;
        // The agent's hash covers what this leaves out, but the delegator never signed it.
        let signed = checker.rebuild(placed, shape::TOKEN)?;
        checker.verify(placed, &signed, token.delegator.pubkey, token.sig);
        let delegator = token.delegator.pubkey.key().to_string();
        checker.require(BROKEN.same(
            &placed.pointer("/delegator/pubkey"),
            &holders[index].to_string(),
            &delegator,
        ));
        holders.push(token.delegate.pubkey.key());
        let breach = breach(&token.scope, parent.as_ref(), tokens.len() - index - 1, call, called);
        checker.require(breach.map_or(Ok(()), |(member, expected)| {
            let value = placed.child(&format!("/scope/{member}"));
            Err(OUT_OF_SCOPE.broken(&value.path, &expected, &value.json.canonical()))
        }));
        parent = Some(token.scope);
    }
    let last = holders[tokens.len()].to_string();
    let agent = call.signer.pubkey.key().to_string();
    checker.require(BROKEN.same(&receipt.pointer("/signer/pubkey"), &last, &agent));

    // Trust flows down the chain from the first key that has it.
    let anchor = holders.iter().position(|key| checker.signatures.would_confirm(*key)).unwrap_or_default();
    let role = if anchor == 0 { "root" } else { "delegate" };
    checker.signatures.anchor(role, holders[anchor], &at.pointer("/root_pubkey"));
    holders[..anchor].iter().for_each(|key| checker.name_unconfirmed("delegator", *key));
    holders[anchor + 1..].iter().for_each(|key| checker.signatures.name("delegate, by signature", *key));
    Ok(())
}

/// The first member of a scope that goes too far, and what it should have been.
fn breach(
    scope: &Scope<'_>,
    parent: Option<&Scope<'_>>,
    later_tokens: usize,
    call: &Call,
    called: Time,
) -> Option<(&'static str, String)> {
    let tool = &*call.action.tool;
    let target = &*call.action.target;
    let outlasts_call = scope.expires.is_none_or(|expiry| expiry >= called.plus_seconds(EXPIRY_MARGIN));
    let inherited_expiry = parent.and_then(|parent| parent.expires);
    let ends_in_time = inherited_expiry.is_none_or(|latest| scope.expires.is_some_and(|own| own <= latest));
    let rules = [
        (scope.max_depth >= later_tokens as u64, "max_depth", "room for the later delegations"),
        (outlasts_call, "expires", "a minute or more after the call"),
        (
            parent.is_none_or(|parent| scope.max_depth < parent.max_depth),
            "max_depth",
            "less than the delegator's",
        ),
        (ends_in_time, "expires", "no later than the delegator's"),
        (
            parent.is_none_or(|parent| grants(&parent.tools, &scope.tools)),
            "tools",
            "no more than the delegator has",
        ),
        (later_tokens > 0 || grants(&scope.tools, &[tool]), "tools", &format!("a list with {tool}")),
        (
            parent.is_none_or(|parent| grants(&parent.targets, &scope.targets)),
            "targets",
            "no more than the delegator has",
        ),
        (later_tokens > 0 || grants(&scope.targets, &[target]), "targets", &format!("a list with {target}")),
    ];
    rules.into_iter().find(|(holds, ..)| !holds).map(|(_, member, expected)| (member, expected.into()))
}

/// Only a list that is `*` alone stands for everything.
fn grants(own: &[&str], wanted: &[&str]) -> bool {
    let names: BTreeSet<_> = own.iter().collect();
    own == ["*"] || (wanted != ["*"] && wanted.iter().all(|name| names.contains(name)))
}
