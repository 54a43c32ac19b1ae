//! The my-tool plugin.

// This also sends `println!` and `dbg!` to the run's log.
#[macro_use]
extern crate sluicebox_sdk;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_sdk::{Planner, Result, Tool};

/// Counts the words in a field.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The field whose words are counted.
    #[schemars(extend("format" = "field"))]
    field: String,
}

impl Tool for Settings {
    const NAME: &str = "my-tool";

    fn plan(self, plan: &mut Planner) -> Result {
        let input = plan.input("Input")?;
        let text = input.column::<str>(&self.field)?;
        let output = plan.map(&input, text, ["words"], |text| {
            text.split_whitespace().count() as i64
        });
        plan.output("Output", &output);
        Ok(())
    }
}

export_tools!(Settings);

#[cfg(test)]
mod tests {
    use super::*;
    use sluicebox_sdk::testing::{Table, Test};

    #[test]
    fn counts_words() -> Result {
        let settings = Settings {
            field: "comment".into(),
        };
        let input = Table::parse("comment \n two words \n <null>");
        let outcome = Test::new(settings).input("Input", input).run()?;
        let expected = "comment   | words:Int64
                        two words | 2
                        <null>    | <null>";
        assert_eq!(*outcome.output("Output"), Table::parse(expected));
        Ok(())
    }
}
