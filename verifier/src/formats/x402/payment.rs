//! The payer's signature: an EIP-3009 authorisation, or a Permit2 permit.

use ruint::aliases::U256;
use serde::Deserialize;

use super::terms::{self, EXACT, Terms, UP_TO};
use crate::{
    check::{Fault, Requirement},
    crypto::{
        address::{Address, bytes_from_0x},
        ethereum::{Word, recover_any_v},
    },
    formats::{
        eip712::{self, Field},
        eip3009,
        placed::Placed,
        progress::Progress,
    },
    json::{Json, object},
    policy::{asset::Units, chain::Chain},
};

const PERMIT2: &str = "0x000000000022d473030f116ddee9f6b43ac78ba3";
const EXACT_PROXY: &str = "0x402085c248eea27d92e8b30b2c58ed07f9e20001";
const UP_TO_PROXY: &str = "0x4020a4f3b7b90cca423b9fabcc0ce57c6c240002";
const PERMIT: [Field; 5] = [
    ("TokenPermissions", "permitted"),
    ("address", "spender"),
    ("uint256", "nonce"),
    ("uint256", "deadline"),
    ("Witness", "witness"),
];
const PERMITTED: [Field; 2] = [("address", "token"), ("uint256", "amount")];
const EXACT_WITNESS: [Field; 2] = [("address", "to"), ("uint256", "validAfter")];
const UP_TO_WITNESS: [Field; 3] = [("address", "to"), ("address", "facilitator"), ("uint256", "validAfter")];

const OTHER_TERMS: Requirement = Requirement(
    "x402.terms_mismatch",
    "The payment says that it is on other terms than those which the payer signed.",
);
const OTHER_SPENDER: Requirement = Requirement(
    "x402.other_spender",
    "The permit is for another spender than x402's own contract, and that spender could send the money anywhere.",
);
const NOT_BY_PAYER: Requirement = Requirement(
    "signature.invalid",
    "The payment is not as its payer signed it. If the payer is a contract wallet, only the chain can judge its \
     signature.",
);

#[derive(Deserialize)]
struct Transfer {
    to: Address,
    value: Units,
}

/// A payment, as far as it could be checked.
pub(super) struct Payment<'a> {
    pub message: Placed<'a>,
    pub authorization: Placed<'a>,
    pub payer: Address,
    pub network: Chain,
    scheme: &'a str,
    pub is_permit: bool,
    is_first_version: bool,
    /// The seller's terms that it answers, once it is known to.
    pub terms: Option<Terms>,
    /// The same with the amount that was signed, which in version 1 may be larger.
    pub signed: Option<Terms>,
    pub signed_pointers: Vec<String>,
    /// It is signed under a name or version that USDC's contract does not answer to.
    is_misnamed: bool,
}

impl<'a> Payment<'a> {
    pub fn is_evm(message: &Placed<'_>) -> bool {
        let has = |name| message.json.at("/payload").get(name).is_some();
        let network = message.json.text("/accepted/network").or(message.json.text("/network"));
        // Other chains borrow EIP-3009's members, with addresses of their own kind.
        let is_elsewhere = network.is_some_and(|name| terms::network(name).id().is_none())
            && message.child("/payload/authorization/from").model::<Address>().is_err();
        has("permit2Authorization") || (has("authorization") && !is_elsewhere)
    }

    /// Whether it is of version 1, which names no token, and its signature holds under none of these entries, or
    /// without entries under USDC.
    pub fn lacks_token(message: Placed<'a>, entries: Option<&[Placed<'_>]>) -> bool {
        let Some(mut payment) = Self::read(message).ok().filter(|it| it.is_first_version) else {
            return false;
        };
        payment.check(entries, &mut Progress::default()).is_ok() && payment.signed.is_none()
    }

    pub fn read(message: Placed<'a>) -> Result<Self, Fault> {
        let payload = message.child("/payload");
        let is_permit = payload.json.get("permit2Authorization").is_some();
        payload.require(
            !is_permit || payload.json.get("authorization").is_none(),
            "/authorization",
            "one authorisation",
        )?;
        let authorization = payload.child(if is_permit { "/permit2Authorization" } else { "/authorization" });
        let is_first_version = message.json.at("/x402Version").as_u64() == Some(1);
        let stated = message.child(if is_first_version { "" } else { "/accepted" });
        Ok(Self {
            payer: authorization.child("/from").model()?,
            network: terms::network(stated.child("/network").model()?),
            scheme: stated.child("/scheme").model()?,
            terms: None,
            signed: None,
            signed_pointers: vec![],
            is_misnamed: false,
            message,
            authorization,
            is_permit,
            is_first_version,
        })
    }

    /// `entries` are those of the challenge, if there is one.
    pub fn check(&mut self, entries: Option<&[Placed<'_>]>, signatures: &mut Progress) -> Result<(), Fault> {
        let signature = self.message.child("/payload/signature");
        let bytes = bytes_from_0x(signature.model()?).ok_or_else(|| signature.wrong("", "0x and hex"))?;
        let is_known = self.scheme == EXACT || (self.scheme == UP_TO && self.is_permit);
        if !is_known || self.network.id().is_none() {
            signatures.lack("Only the schemes exact and upto on EVM chains can be checked here.");
            return Ok(());
        }
        let is_plain_wallet = bytes.len() == 65;
        let signature = is_plain_wallet.then_some(&bytes[..]);
        match (self.is_first_version, entries) {
            (false, _) => {
                let accepted = self.message.child("/accepted");
                self.signed_pointers.extend(Terms::pointers(&accepted));
                self.take(self.try_entry(&accepted, signature), &accepted, signatures);
                self.terms = Some(Terms::read(&accepted)?);
            }
            (true, Some(entries)) => self.check_against(entries, signature, signatures),
            (true, None) => self.check_alone(signature, signatures),
        }
        if !is_plain_wallet {
            signatures.lack("The signature is a contract wallet's, which only the chain can judge.");
        }
        let own = ["/x402Version", "/payload/signature"].into_iter();
        let of_first_version = ["/scheme", "/network"].into_iter().filter(|_| self.is_first_version);
        self.signed_pointers.extend(own.chain(of_first_version).map(|member| self.message.pointer(member)));
        self.signed_pointers.extend(self.members().iter().map(|member| self.authorization.pointer(member)));
        Ok(())
    }

    fn take(&mut self, tried: Result<Option<Terms>, Fault>, entry: &Placed<'_>, signatures: &mut Progress) {
        match tried {
            Ok(None) => signatures.lack(
                "The token's EIP-712 name and version are not given, so the payment cannot be checked.",
            ),
            Ok(signed) => {
                self.signed = signed;
                self.terms = Terms::read(entry).ok();
                self.is_misnamed = !self.is_permit && self.misnames_usdc(entry);
                let domain = ["/extra/name", "/extra/version"].map(|member| entry.pointer(member));
                self.signed_pointers.extend(domain.into_iter().filter(|_| !self.is_permit));
            }
            Err(fault) => signatures.fail(fault),
        }
    }

    fn misnames_usdc(&self, entry: &Placed<'_>) -> bool {
        let is_usdc = entry.child("/asset").model::<Address>().ok() == self.network.usdc();
        is_usdc
            && entry.json.text("/extra/name").zip(entry.json.text("/extra/version"))
                != self.network.usdc_domain()
    }

    /// The seconds since 1970 between which it can be used.
    pub fn window(&self) -> [Option<Units>; 2] {
        let members = if self.is_permit {
            ["/witness/validAfter", "/deadline"]
        } else {
            ["/validAfter", "/validBefore"]
        };
        members.map(|member| self.authorization.json.at(member).describe().parse().ok())
    }

    /// Why a genuine signature can never move money.
    pub fn why_void(&self) -> Option<&'static str> {
        // EIP-3009 admits neither of the two seconds itself, and Permit2 admits both.
        let shortest = U256::from(if self.is_permit { 0 } else { 2 });
        match self.window() {
            _ if self.is_misnamed => Some(
                "The token would refuse this payment, because it is signed for another token's name or version.",
            ),
            [Some(start), Some(end)]
                if start.0.checked_add(shortest).is_none_or(|earliest| earliest > end.0) =>
            {
                Some("The token would refuse this payment, because it ends before it starts.")
            }
            _ => None,
        }
    }

    /// Version 1 does not say which entry it answers, so the first that it fits is taken, and one of its very amount before that.
    fn check_against(&mut self, entries: &[Placed<'_>], signature: Option<&[u8]>, signatures: &mut Progress) {
        let is_its_kind = |entry: &&Placed<'_>| {
            entry.json.text("/scheme") == Some(self.scheme)
                && entry.json.text("/network").map(terms::network).as_ref() == Some(&self.network)
        };
        let tried = entries.iter().filter(is_its_kind).map(|entry| (self.try_entry(entry, signature), entry));
        let best = tried.min_by_key(|(result, entry)| match result {
            Ok(Some(signed)) if Terms::read(entry).is_ok_and(|asked| asked == *signed) => 0,
            Ok(Some(_)) => 1,
            Ok(None) => 2,
            Err(_) => 3,
        });
        match best {
            Some((result, entry)) => self.take(result, entry, signatures),
            None => {
                let expected = "the scheme and network of one of the challenge's entries";
                signatures.fail(OTHER_TERMS.broken(
                    &self.message.pointer("/network"),
                    expected,
                    &self.network.to_string(),
                ));
            }
        }
    }

    /// A signature that holds under a token's domain proves that token. One that does not may be for another.
    fn check_alone(&mut self, signature: Option<&[u8]>, signatures: &mut Progress) {
        let value = |pointer| self.authorization.json.at(pointer).clone();
        let (name, version) = self.network.usdc_domain().unzip();
        let (asset, pay_to, amount) = match self.is_permit {
            true => (value("/permitted/token"), value("/witness/to"), value("/permitted/amount")),
            false => (self.network.usdc().map(|it| it.to_string()).into(), value("/to"), value("/value")),
        };
        let entry = object! {
            "scheme": self.scheme,
            "network": self.message.json.at("/network").clone(),
            "asset": asset,
            "payTo": pay_to,
            "amount": amount,
            "extra": object! { "name": name, "version": version },
        };
        let entry = Placed { path: "/assumed".into(), json: &entry };
        match self.try_entry(&entry, signature) {
            tried if self.is_permit || matches!(tried, Ok(Some(_))) => self.take(tried, &entry, signatures),
            _ => signatures
                .lack("A version 1 payment does not name its token. Supply the seller's 402 answer with it."),
        }
    }

    /// The signed terms, if they are the entry's. `None` if the entry lacks the token's domain.
    fn try_entry(&self, entry: &Placed<'_>, signature: Option<&[u8]>) -> Result<Option<Terms>, Fault> {
        let terms = Terms::read(entry)?;
        let (amount, digest) = match self.is_permit {
            true => (terms.amount, Some(self.permit_digest(&terms)?)),
            false => self.transfer_digest(&terms, entry)?,
        };
        let Some(digest) = digest else { return Ok(None) };
        if let Some(signature) = signature {
            let signer = recover_any_v(&digest, signature);
            let found =
                signer.map_or("no valid signature".into(), |address| format!("a signature by {address}"));
            let path = self.message.pointer("/payload/signature");
            let expected = format!("a signature by {}", self.payer);
            NOT_BY_PAYER.require(signer == Some(self.payer), &path, &expected, &found)?;
        }
        Ok(Some(Terms { amount, ..terms }))
    }

    fn transfer_digest(&self, terms: &Terms, entry: &Placed<'_>) -> Result<(Units, Option<Word>), Fault> {
        let Transfer { to, value } = self.authorization.model()?;
        OTHER_TERMS.same(&self.authorization.pointer("/to"), &terms.pay_to, &to.to_string())?;
        let is_enough = value == terms.amount || (self.is_first_version && value > terms.amount);
        OTHER_TERMS.require(
            is_enough,
            &self.authorization.pointer("/value"),
            &terms.amount.to_string(),
            &value.to_string(),
        )?;
        let (Some(name), Some(version)) = (entry.json.text("/extra/name"), entry.json.text("/extra/version"))
        else {
            return Ok((value, None));
        };
        entry.child("/asset").model::<Address>()?;
        let domain = object! { "name": name, "version": version, "chainId": self.network.id(), "verifyingContract": terms.asset.as_str() };
        let digest = eip3009::digest(&domain, self.authorization.json)
            .map_err(|error| error.under(&self.authorization.path))?;
        Ok((value, Some(digest)))
    }

    fn witness(&self) -> (&'static [Field], &'static str) {
        if self.scheme == UP_TO { (&UP_TO_WITNESS, UP_TO_PROXY) } else { (&EXACT_WITNESS, EXACT_PROXY) }
    }

    fn permit_digest(&self, terms: &Terms) -> Result<Word, Fault> {
        let permit = &self.authorization;
        let (witness, proxy) = self.witness();
        for (rule, member, expected) in [
            (OTHER_TERMS, "/permitted/token", &*terms.asset),
            (OTHER_TERMS, "/witness/to", &terms.pay_to),
            (OTHER_SPENDER, "/spender", proxy),
        ] {
            rule.same(
                &permit.pointer(member),
                expected,
                &permit.child(member).model::<Address>()?.to_string(),
            )?;
        }
        let amount: Units = permit.child("/permitted/amount").model()?;
        OTHER_TERMS.same(
            &permit.pointer("/permitted/amount"),
            &terms.amount.to_string(),
            &amount.to_string(),
        )?;
        let domain: Json<'_> =
            object! { "name": "Permit2", "chainId": self.network.id(), "verifyingContract": PERMIT2 };
        let inner = [("TokenPermissions", &PERMITTED[..]), ("Witness", witness)];
        let message = eip712::nested_struct_hash("PermitWitnessTransferFrom", &PERMIT, &inner, permit.json);
        Ok(eip712::digest(
            &eip712::partial_domain_hash(&domain)?,
            &message.map_err(|error| error.under(&permit.path))?,
        ))
    }

    /// The authorisation's members that the signature covers.
    fn members(&self) -> Vec<String> {
        let below = |parent: &str, fields: &[Field]| {
            fields.iter().map(|(_, name)| format!("{parent}/{name}")).collect::<Vec<_>>()
        };
        match self.is_permit {
            true => [
                below("", &PERMIT[1..4]),
                below("/permitted", &PERMITTED),
                below("/witness", self.witness().0),
                vec!["/from".into()],
            ]
            .concat(),
            false => below("", &eip3009::FIELDS),
        }
    }
}
