//! Holds a closed mandate to the presets and constraints of an open one.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::Deserialize;

use super::{
    cart::{self, Wanted},
    dates::{Window, instant},
    mandate::{Mandate, Merchant, Money, Purpose, Role},
};
use crate::{
    check::{Check, CheckName, Requirement},
    formats::{placed::Placed, progress::Stop},
    json::Json,
    source::Unreadable,
    text::clip,
    time::Time,
};

/// How much work the matching of all carts in one proof may take.
pub(super) const MATCHING_STEPS: usize = 50_000_000;
pub(super) const REFERENCE: &str = "payment.reference";
const DATE: &str = "payment.execution_date";
/// What an open mandate can fix, and in which kind of mandate.
const PRESETS: [(Purpose, &str); 9] = [
    (Purpose::Payment, "/payee"),
    (Purpose::Payment, "/payment_amount"),
    (Purpose::Payment, "/payment_instrument"),
    (Purpose::Payment, "/pisp"),
    (Purpose::Payment, "/execution_date"),
    (Purpose::Payment, "/risk_data"),
    (Purpose::Payment, "/transaction_id"),
    (Purpose::Checkout, "/checkout_hash"),
    (Purpose::Checkout, "/checkout_jwt"),
];
const PRESET: CheckName = CheckName::new("preset", "Fixed value");
const UNKNOWN: CheckName = CheckName::new("unknown", "Unknown limit");
const BROKEN: Requirement =
    Requirement("ap2.constraint_broken", "The purchase is outside what the open mandate allows.");

type Rule = fn(&mut Judge<'_>, &Placed<'_>) -> Option<Judged>;
const RULES: [(&str, &str, Purpose, Rule); 9] = [
    ("payment.amount_range", "Amount", Purpose::Payment, amount_range),
    ("payment.allowed_payees", "Payee", Purpose::Payment, allowed_payees),
    ("payment.allowed_payment_instruments", "Means of payment", Purpose::Payment, allowed_instruments),
    ("payment.allowed_pisps", "Payment provider", Purpose::Payment, allowed_providers),
    (DATE, "Date", Purpose::Payment, execution_date),
    ("payment.budget", "Budget", Purpose::Payment, budget),
    ("payment.agent_recurrence", "Recurrence", Purpose::Payment, recurrence),
    ("checkout.allowed_merchants", "Merchant", Purpose::Checkout, allowed_merchants),
    ("checkout.line_items", "Items", Purpose::Checkout, line_items),
];

/// A limit, beside the value that meets or breaks it.
struct Judged {
    holds: bool,
    limit: String,
    found: String,
}

pub(super) struct Judge<'a> {
    pub open: &'a Mandate,
    pub closed: &'a Mandate,
    /// When the closed mandate was signed, by its signer's clock. It and its link may each say.
    pub signed_at: &'a [Time],
    /// The payload of a closed checkout's `checkout_jwt`.
    pub checkout: &'a Json<'a>,
    /// `None` once they have run out.
    pub steps_left: &'a mut Option<usize>,
}

impl Judged {
    fn into_check(self, name: CheckName, path: &str) -> Check {
        let limit = clip(&self.limit, 300);
        let found = clip(&self.found, 300);
        match self.holds {
            true => name.passed(&format!("Allowed: {limit}. Found: {found}.")),
            false => name.failed(BROKEN.broken(path, &limit, &found)),
        }
    }
}

impl Judge<'_> {
    /// All but `payment.reference`, which is about another token.
    pub fn judge(&mut self) -> Result<Vec<Check>, Stop> {
        let open = self.open;
        let presets = PRESETS.into_iter().filter(|(purpose, _)| open.role == Role::Open(*purpose));
        let mut checks: Vec<Check> = presets.filter_map(|(_, member)| self.preset(member)).collect();
        for (index, constraint) in open.placed().child("/constraints").items().into_iter().enumerate() {
            let kind = constraint.json.text("/type").unwrap_or_default();
            let rule =
                RULES.iter().find(|(name, _, purpose, _)| *name == kind && open.role == Role::Open(*purpose));
            checks.push(match rule {
                None if kind == REFERENCE && open.role == Role::Open(Purpose::Payment) => continue,
                None => UNKNOWN.lacking(&format!(
                    "The mandate has a limit of the unknown type \"{}\", which may be broken.",
                    clip(kind, 80)
                )),
                Some(&(DATE, title, ..)) if let Some(doubt) = self.doubt_about_date(&constraint) => {
                    CheckName::new(DATE, title).lacking(&doubt)
                }
                Some((id, title, _, rule)) => match (rule(self, &constraint), CheckName::new(id, title)) {
                    (Some(judged), name) if judged.holds || !open.withholds_part_of_limit(index) => {
                        judged.into_check(name, &constraint.path)
                    }
                    (_, name) => name.lacking(&format!(
                        "The limit {id}, or the value that it is about, is withheld or has an unknown form."
                    )),
                },
            });
            if self.steps_left.is_none() {
                return Err(Unreadable::TooMany(MATCHING_STEPS, "steps to match its cart").into());
            }
        }
        Ok(checks)
    }

    fn doubt_about_date(&self, constraint: &Placed<'_>) -> Option<String> {
        let window = Window::read(constraint)?;
        let date = self.closed.json.text("/execution_date").and_then(instant);
        self.signed_at.iter().find_map(|time| window.doubt(date, *time))
    }

    fn preset(&self, member: &str) -> Option<Check> {
        let fixed = self.open.json.at(member);
        let found = self.closed.json.at(member);
        let is_named = member == "/payee" && self.closed.payee().is_some();
        let is_partial = self.open.withholds_in(member) || (self.closed.withholds_in(member) && !is_named);
        if fixed.is_null() {
            return None;
        } else if is_partial || (found.is_null() && self.may_hide_members()) {
            return Some(PRESET.lacking(&format!("A mandate withholds some of its {}.", &member[1..])));
        }
        let plain = |json: &Json<'_>| {
            let mut json = json.clone();
            json.drop_nulls_deeply();
            json.canonical()
        };
        let holds = match self.open.payee().zip(self.closed.payee()).filter(|_| member == "/payee") {
            Some((fixed, found)) => fixed.is(&found),
            // Canonical text rounds a huge integer.
            None => plain(fixed) == plain(found) && fixed.inexact_integer() == found.inexact_integer(),
        };
        let judged =
            Judged { holds, limit: format!("the {} {}", &member[1..], plain(fixed)), found: plain(found) };
        Some(judged.into_check(PRESET, &self.closed.placed().pointer(member)))
    }

    fn may_hide_members(&self) -> bool {
        self.closed.withheld.iter().any(String::is_empty)
    }
}

fn among<T>(found: &T, allowed: &[T], is: fn(&T, &T) -> bool, describe: fn(&T) -> String) -> Judged {
    let names: Vec<String> = allowed.iter().take(8).map(describe).collect();
    let limit = if names.is_empty() { "none that is disclosed".into() } else { names.join(" or ") };
    Judged { holds: allowed.iter().any(|other| is(found, other)), limit, found: describe(found) }
}

fn amount_range(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    #[derive(Deserialize)]
    struct Range {
        currency: String,
        min: Option<u64>,
        max: u64,
    }
    let Range { currency, min, max } = constraint.model().ok()?;
    let paid = judge.closed.amount()?;
    let money = |amount| Money { amount, currency: currency.clone() }.describe();
    let limit = min.map_or_else(
        || format!("up to {}", money(max)),
        |min| format!("from {} to {}", money(min), money(max)),
    );
    let holds = paid.currency == currency && (min.unwrap_or_default()..=max).contains(&paid.amount);
    Some(Judged { holds, limit, found: paid.describe() })
}

/// Its `max` is in major units. AP2's SDK takes 100 minor ones for each, even of a yen, so where that would change
/// the answer there is none.
fn budget(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    let currency = constraint.json.text("/currency")?;
    let paid = judge.closed.amount()?;
    let Json::Number(_) = constraint.json.at("/max") else { return None };
    let max: Decimal = constraint.json.at("/max").canonical().parse().ok()?;
    let fits = paid.decimal() <= max;
    let fits_for_sdk = Decimal::from(paid.amount) <= max.checked_mul(Decimal::ONE_HUNDRED)?;
    if paid.currency == currency && fits != fits_for_sdk {
        return None;
    }
    Some(Judged {
        holds: paid.currency == currency && fits,
        limit: format!("{max} {currency} in all, of which earlier spending is not shown"),
        found: paid.describe(),
    })
}

fn allowed_payees(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    let allowed: Vec<Merchant> = constraint.child("/allowed").model().ok()?;
    Some(among(&judge.closed.payee()?, &allowed, Merchant::is, Merchant::describe))
}

fn allowed_merchants(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    let allowed: Vec<Merchant> = constraint.child("/allowed").model().ok()?;
    Some(among(&judge.checkout.typed("/merchant").ok()?, &allowed, Merchant::is, Merchant::describe))
}

#[derive(Deserialize, PartialEq)]
struct Named<'a> {
    id: &'a str,
}

fn allowed_instruments(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    let allowed: Vec<Named<'_>> = constraint.child("/allowed").model().ok()?;
    Some(among(&judge.closed.json.typed("/payment_instrument").ok()?, &allowed, Named::eq, |it| it.id.into()))
}

fn allowed_providers(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    #[derive(Deserialize, PartialEq)]
    struct Provider<'a> {
        legal_name: &'a str,
        brand_name: &'a str,
        domain_name: &'a str,
    }
    let allowed: Vec<Provider<'_>> = constraint.child("/allowed").model().ok()?;
    match judge.closed.json.typed::<Option<Provider<'_>>>("/pisp").ok()? {
        Some(found) => Some(among(&found, &allowed, Provider::eq, |it| {
            format!("{} ({})", it.legal_name, it.domain_name)
        })),
        None if judge.may_hide_members() => None,
        None => Some(Judged {
            holds: false,
            limit: "one of the listed providers".into(),
            found: "no provider".into(),
        }),
    }
}

fn execution_date(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    let window = Window::read(constraint)?;
    let limit = window.describe();
    match judge.closed.json.text("/execution_date") {
        None if judge.may_hide_members() => None,
        None => {
            let signed_at = judge.signed_at.iter().max()?.readable();
            Some(Judged {
                holds: true,
                limit,
                found: format!("no date, which means at once. It was signed on {signed_at}"),
            })
        }
        Some(text) => {
            instant(text).map(|date| Judged { holds: window.holds(date), limit, found: date.readable() })
        }
    }
}

fn recurrence(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    let has = |kind| {
        judge.open.json.at("/constraints").items().iter().any(|other| other.text("/type") == Some(kind))
    };
    let is_bounded = has("payment.amount_range") && has("payment.budget");
    if !is_bounded && judge.open.withheld.iter().any(|pointer| pointer == "/constraints") {
        return None;
    }
    let most: Option<f64> = constraint.child("/max_occurrences").model().ok()?;
    let times = most
        .map_or_default(|_| format!(", at most {} times", constraint.json.at("/max_occurrences").describe()));
    Some(Judged {
        holds: is_bounded && most.is_none_or(|most| most >= 1.0),
        limit: format!(
            "{}{times}, under an amount range and a budget",
            constraint.json.at("/frequency").describe()
        ),
        found: if is_bounded {
            "one payment, with earlier ones not shown"
        } else {
            "no amount range or no budget"
        }
        .into(),
    })
}

fn line_items(judge: &mut Judge<'_>, constraint: &Placed<'_>) -> Option<Judged> {
    #[derive(Deserialize)]
    struct Entry<'a> {
        #[serde(borrow)]
        acceptable_items: Vec<Named<'a>>,
        quantity: u64,
    }
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(borrow)]
        item: Named<'a>,
        quantity: u64,
    }
    let entries: Vec<Entry<'_>> = constraint.child("/items").model().ok()?;
    let lines: Vec<Line<'_>> = judge.checkout.typed("/line_items").ok()?;
    *judge.steps_left = judge.steps_left.and_then(|steps| steps.checked_sub(lines.len() * 100));
    let mut cart: BTreeMap<&str, u128> = BTreeMap::new();
    for line in lines {
        *cart.entry(line.item.id).or_default() += u128::from(line.quantity);
    }
    let wanted = |entry: &Entry<'_>| {
        entry.acceptable_items.iter().take(4).map(|it| it.id).collect::<Vec<_>>().join(" or ")
    };
    let limit: Vec<String> =
        entries.iter().take(8).map(|entry| format!("{} of [{}]", entry.quantity, wanted(entry))).collect();
    let found: Vec<String> =
        cart.iter().take(8).map(|(id, quantity)| format!("{quantity} of {id}")).collect();
    let wanted: Vec<Wanted<'_>> = entries
        .iter()
        .map(|entry| Wanted {
            items: entry.acceptable_items.iter().map(|it| it.id).collect(),
            quantity: entry.quantity,
        })
        .collect();
    let fits = cart::fits(&cart, &wanted, judge.steps_left.as_mut()?);
    *judge.steps_left = judge.steps_left.filter(|_| fits.is_some());
    Some(Judged { holds: fits?, limit: limit.join(", "), found: found.join(", ") })
}
