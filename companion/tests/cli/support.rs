//! A folder and a home of their own for each test.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    time::{Duration, UNIX_EPOCH},
};

use capsule_verifier::{
    Time,
    issue::{Head, Issuer, Moment},
};
use ed25519_dalek::{SigningKey, pkcs8::DecodePrivateKey};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_capsule");

pub fn fixture(name: &str) -> String {
    format!("{}/../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Desk(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    pub fn id(&self) -> String {
        self.json()["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.out.contains(words) || self.err.contains(words), "no {words:?} in {self:?}");
        self
    }
}

impl Desk {
    pub fn empty() -> Self {
        // Daily and monthly totals start again at midnight, which no test may straddle.
        let to_midnight = 86_400 - UNIX_EPOCH.elapsed().unwrap().as_secs() % 86_400;
        if to_midnight < 60 {
            std::thread::sleep(Duration::from_secs(to_midnight + 1));
        }
        Self(TempDir::with_prefix("é a").unwrap())
    }

    pub fn new() -> Self {
        let desk = Self::empty();
        desk.run("init").exits(0);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// Sets members of a JSON file, by pointer.
    pub fn change(&self, from: &str, to: &str, changes: &[(&str, Value)]) {
        let mut json = self.json(from);
        for (pointer, value) in changes {
            match json.pointer_mut(pointer) {
                Some(old) => *old = value.clone(),
                None => json[&pointer[1..]] = value.clone(),
            }
        }
        self.write(to, json.to_string());
    }

    pub fn change_policy(&self, changes: &[(&str, Value)]) {
        self.change("home/policy.json", "home/policy.json", changes);
    }

    pub fn prepare(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("CAPSULE_HOME", self.path("home"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The line is split at spaces, and `FIXTURES/` stands for that folder.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.prepare(BINARY);
        command.args(line.split(' ').map(|word| word.replace("FIXTURES/", &fixture(""))));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Runs a shell script in which `capsule` is `"$0"`.
    pub fn shell(&self, script: &str) -> Ran {
        self.prepare("sh").args(["-c", script, BINARY]).output().unwrap().into()
    }

    /// Starts all before it waits for any.
    pub fn race(&self, lines: impl Iterator<Item = String>) -> Vec<Ran> {
        let children: Vec<Child> = lines.map(|line| self.command(&line).spawn().unwrap()).collect();
        children.into_iter().map(|child| child.wait_with_output().unwrap().into()).collect()
    }

    /// Emits the starter request for this amount.
    pub fn pay(&self, usd: &str, flags: &str) -> Ran {
        self.change("request.json", "next.json", &[("/amount/value", json!(usd))]);
        self.run(format!("emit next.json --json {flags}").trim())
    }

    pub fn issuer(&self) -> Issuer {
        Issuer::from_seed(&SigningKey::from_pkcs8_pem(&self.text("home/key.pem")).unwrap().to_bytes())
    }

    /// Puts an event that is dated so many seconds from now at the ledger's end, as a wrong clock would.
    pub fn sign_ahead(&self, seconds: u64) {
        let ledger = rusqlite::Connection::open(self.path("home/ledger.sqlite")).unwrap();
        let query = "SELECT name, (SELECT json FROM events ORDER BY ledger_index DESC) FROM ledger";
        let (name, last): (String, Option<String>) =
            ledger.query_row(query, [], |row| row.try_into()).unwrap();
        let head = last.map_or(Head::new(&name), |json| Head::after(&name, &json).unwrap());
        let now = Time::from_unix_seconds(UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds).unwrap();
        let issuer = self.issuer();
        let mut writer = issuer.writer(Moment { now, random: [7; 16] }, head).unwrap();
        writer.close_period();
        let event = writer.into_events().remove(0);
        let values = (event.index as i64, event.hash, event.json, issuer.key().to_string());
        ledger.execute("INSERT INTO events VALUES (?, NULL, ?, ?, ?)", values).unwrap();
    }

    pub fn payments(&self) -> Vec<Value> {
        self.run("log list --json").json()["payments"].as_array().unwrap().clone()
    }

    pub fn sql(&self, statements: &str) {
        rusqlite::Connection::open(self.path("home/ledger.sqlite"))
            .unwrap()
            .execute_batch(statements)
            .unwrap();
    }

    /// A desk with a copy of the files in `folder` as its home.
    pub fn restored(folder: &Path) -> Self {
        let desk = Self::empty();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            desk.write(&format!("home/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
        desk.run("init").exits(0);
        desk
    }
}

pub fn exit_codes(runs: &[Ran]) -> Vec<i32> {
    let mut codes: Vec<i32> = runs.iter().map(|ran| ran.code).collect();
    codes.sort_unstable();
    codes
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(vec![]));
    for (name, content) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut writer, content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// `@` stands for the folder of these fixtures.
pub fn verify_among_others(desk: &Desk, line: &str) -> Ran {
    desk.run(&format!("verify {}", line.replace('@', "FIXTURES/edges/among-others/")))
}
