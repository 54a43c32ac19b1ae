//! The audit log. An entry is written in the transaction of the change that it describes, and is never changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use crate::database::{Database, Row, Target, ToRow, Value, insert, sql};
use crate::{Result, new_id, record, stored_by_name};

/// A longer value is cut, so that no user can make the log grow fast.
const LONGEST_VALUE: usize = 1000;

/// Who acts. The default is the server itself.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct Actor {
    pub user_id: String,
    pub user_name: String,
    /// An IP address, or `command line`.
    pub address: String,
}

/// The kinds of thing that entries are about. `AppInfo` is Alteryx's word for a workflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Entity {
    #[serde(alias = "Workflow")]
    AppInfo,
    Job,
    Schedule,
    Collection,
    User,
    UserGroup,
    Connection,
    Mount,
    Host,
    Plugin,
    Webhook,
    Server,
    /// A user's designer, or a file in it.
    Design,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Event {
    Insert,
    Update,
    Delete,
    Upload,
    Download,
    Run,
    Cancel,
    Grant,
    Revoke,
    SignIn,
    SignInRefused,
    SignOut,
}

/// What happened to what.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Change {
    pub entity: Entity,
    pub entity_id: String,
    pub name: String,
    pub event: Event,
    /// A JSON object, or nothing.
    pub old_values: String,
    pub new_values: String,
}

#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Entry {
    pub at: Timestamp,
    pub id: String,
    pub actor: Actor,
    pub change: Change,
}

/// Which entries to list. Each value must match whole.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct Filter {
    pub entity: Option<Entity>,
    pub entity_id: Option<String>,
    pub name: Option<String>,
    pub event: Option<Event>,
    pub user_id: Option<String>,
    pub address: Option<String>,
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only those that are listed after the entry with this time and id.
    pub after: Option<(Timestamp, String)>,
}

stored_by_name!(Entity, Event);
record!(Actor { user_id, user_name, address });
record!(Change { entity, entity_id, name, event, old_values, new_values });
record!(Entry { at, id; actor, change });

impl Entity {
    /// An event of the thing with this id and name.
    pub fn change(self, event: Event, id: &str, name: &str) -> Change {
        let (entity_id, name) = (id.to_owned(), name.to_owned());
        Change { entity: self, entity_id, name, event, old_values: String::new(), new_values: String::new() }
    }
}

impl Change {
    /// With the values that there now are.
    pub fn to(self, new: Row) -> Self {
        Self { new_values: shown(new), ..self }
    }

    /// With the values that there were.
    pub fn from(self, old: Row) -> Self {
        Self { old_values: shown(old), ..self }
    }

    /// With the values that differ between two rows of the same columns.
    pub fn between(self, old: Row, new: Row) -> Self {
        let (old, new) = old.0.into_iter().zip(new.0).filter(|(old, new)| old != new).unzip();
        self.from(Row(old)).to(Row(new))
    }
}

fn shown(row: Row) -> String {
    let cell = |(name, value): (String, Value)| {
        let value = match value {
            Value::Text(Some(_)) if name.starts_with("sealed") => json!("(secret)"),
            Value::Text(Some(text)) if text.len() > LONGEST_VALUE => {
                json!(format!("{}…", &text[..text.floor_char_boundary(LONGEST_VALUE)]))
            }
            Value::Text(text) => json!(text),
            Value::Integer(Some(micros)) if name.ends_with("_at") => json!(Timestamp::from_microsecond(micros).ok()),
            Value::Integer(number) => json!(number),
            Value::Boolean(truth) => json!(truth),
        };
        (name, value)
    };
    let cells: Map<_, _> = row.0.into_iter().map(cell).collect();
    if cells.is_empty() { String::new() } else { json!(cells).to_string() }
}

impl Actor {
    /// Whoever runs a command on the server's machine.
    pub fn command_line() -> Self {
        let user_name =
            format!("uid {} on {}", sluicebox_platform::process::user(), sluicebox_platform::process::host_name());
        Self { user_id: String::new(), user_name, address: "command line".to_owned() }
    }

    /// Adds an entry, unless it is an update that changed nothing.
    pub async fn record<'a>(&self, on: impl Into<Target<'a>>, change: Change) -> Result {
        if change.event == Event::Update && change.new_values.is_empty() {
            return Ok(());
        }
        let entry = Entry { at: Timestamp::now(), id: new_id(), actor: self.clone(), change };
        insert("audit_log", entry.to_row()).run(on).await.map(drop)
    }
}

impl Filter {
    /// The newest is first.
    pub async fn entries(&self, database: &Database, offset: u64, limit: u64) -> Result<Vec<Entry>> {
        // SQLite has no statistics to choose by. These indexes also hold the entity and the event.
        let indexes =
            [(&self.entity_id, "entity_id"), (&self.name, "name"), (&self.user_id, "user"), (&self.address, "address")];
        let index = indexes.iter().find(|(value, _)| value.is_some() && matches!(database, Database::Sqlite { .. }));
        let index = index.map(|(_, name)| format!("INDEXED BY audit_by_{name}")).unwrap_or_default();
        let mut query = sql(format!("SELECT * FROM audit_log {index} WHERE TRUE"))
            .and("entity = ?", self.entity)
            .and("entity_id = ?", self.entity_id.as_ref())
            .and("name = ?", self.name.as_ref())
            .and("event = ?", self.event)
            .and("user_id = ?", self.user_id.as_ref())
            .and("address = ?", self.address.as_ref())
            .and("at >= ?", self.from)
            .and("at <= ?", self.until);
        if let Some((at, id)) = &self.after {
            query = query.then_with("AND at <= ? AND (at < ?", at).then_with("OR id < ?)", id);
        }
        query.then_with("ORDER BY at DESC, id DESC LIMIT ?", limit).then_with("OFFSET ?", offset).all(database).await
    }
}
