//! Keeps the npm package's types in step with ours. `make types` writes them.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use crate::{audit::report::AuditFields, check::FaultFields, report::ReportFields};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../npm/package/index.d.ts");
const MARK: &str = "// The rest is made from the Rust types, by `make types`.\n";

/// By name.
#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + ?Sized + 'static>(&mut self) {
        // Our integers are written as JSON numbers.
        let config = Config::new().with_large_int("number");
        let name = T::output_path().map(|_| T::ident(&config));
        if let Some(name) = name.filter(|name| !self.0.contains_key(name)) {
            let declaration = T::decl(&config);
            self.0.insert(name, format!("\n{}export {declaration}\n", T::docs().unwrap_or_default()));
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_npm_packages_types_are_ours() {
    let mut declarations = Declarations::default();
    declarations.visit::<ReportFields>();
    declarations.visit::<AuditFields>();
    declarations.visit::<FaultFields>();
    let present = std::fs::read_to_string(FILE).unwrap();
    let (by_hand, _) = present.split_once(MARK).unwrap();
    let made: String = declarations.0.into_values().collect();
    let wanted =
        [by_hand, MARK, &made.replace(" \n", "\n").replace("type Check =", "type Check = Partial<Fault> &")]
            .concat();
    if std::env::var_os("WRITE_TYPES").is_some() {
        std::fs::write(FILE, &wanted).unwrap();
    } else {
        assert!(present == wanted, "run `make types`");
    }
}
