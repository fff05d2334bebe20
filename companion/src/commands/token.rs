//! `capsule token`.

use anyhow::{Result, ensure};
use capsule_verifier::text::count;
use serde_json::json;

use crate::{
    args::Token,
    exit::Exit,
    files,
    home::Home,
    terminal::{self, DIM, PLAIN, Screen, cell},
    tokens::Tokens,
};

pub fn run(args: Token, home: &Home) -> Result<Exit> {
    match args {
        Token::Add { agent } => add(agent.trim(), home)?,
        Token::List { json } => list(&Tokens::read(home)?, json)?,
        Token::Remove { name } => {
            let removed = Tokens::change(home, |tokens| Ok(tokens.remove(name.trim())))?;
            ensure!(removed > 0, "no token has this agent or id. See `capsule token list`");
            Screen::default().line(PLAIN, &format!("Removed {}.", count(removed, "token"))).print()?;
        }
    }
    Ok(Exit::Success)
}

fn add(agent: &str, home: &Home) -> Result<()> {
    ensure!(!agent.is_empty(), "the agent's id is empty");
    let policy = home.policy_path().and_then(|path| files::read_policy(&path));
    if policy.is_ok_and(|policy| !policy.lists_agent(agent)) {
        terminal::complain(
            "warning",
            &format!("the policy does not list {agent}, so it will be allowed nothing"),
        );
    }
    let token = Tokens::change(home, |tokens| tokens.add(agent))?;
    terminal::print_raw(&format!("{token}\n"))
}

fn list(Tokens { tokens, .. }: &Tokens, as_json: bool) -> Result<()> {
    if as_json {
        let tokens = tokens.iter().map(|it| json!({ "id": it.id(), "agent": it.agent, "added": it.added }));
        return terminal::print_json(&json!({ "tokens": tokens.collect::<Vec<_>>() }));
    }
    let rows = tokens
        .iter()
        .map(|it| vec![cell(PLAIN, it.id()), cell(PLAIN, &it.agent), cell(DIM, it.added.readable())]);
    let mut screen = Screen::default();
    if tokens.is_empty() {
        screen.line(PLAIN, "No tokens. Add one with `capsule token add AGENT`.");
    }
    screen.table("", &rows.collect::<Vec<_>>()).print()
}
