//! The tools, formats and functions that a session's runs can use.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};
use sluicebox_contract::{Capability, Description, Format, Function, Manifest};
use sluicebox_sandbox::{Code, Environment, Extensions, Plugin, Sandbox};
use sluicebox_workflow::{Pin, schema_outline};

use crate::run::block_on;

/// Components, in the order in which they are searched. Each is compiled when it is first looked in or, if its manifest
/// is known already, when it is first used.
pub struct Catalogue {
    sandbox: Arc<Sandbox>,
    components: Vec<Component>,
}

/// Which of two tools of one name is used: that of the component whose rank comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A plugin that the user has allowed to take built-in tools' places.
    Replacing,
    /// A part of Sluicebox.
    BuiltIn,
    /// Any other plugin.
    Additional,
}

struct Component {
    name: String,
    rank: Rank,
    code: Code,
    loaded: Arc<Loaded>,
    /// These keep failures too, which may be of one run's own making, and so are not shared.
    plugin: OnceLock<sluicebox_sandbox::Result<Plugin>>,
    manifest: OnceLock<sluicebox_sandbox::Result<Arc<Manifest>>>,
}

/// What all runs share of a component.
#[derive(Default)]
struct Loaded {
    plugin: OnceLock<Plugin>,
    manifest: OnceLock<Arc<Manifest>>,
    /// The same, as an earlier process noted it, with only outlines of most schemas. Asking for it takes a small run a
    /// sixth longer.
    noted: OnceLock<Manifest>,
}

/// A tool, ready to be instantiated.
pub struct Tool {
    /// What it says about itself.
    pub description: Description,
    pub(crate) plugin: Plugin,
    /// Its component's SHA-256.
    pub(crate) digest: String,
}

/// A catalogue as one workflow file sees it, with its pinned components before the rest of their rank.
pub(crate) struct Search {
    catalogue: Arc<Catalogue>,
    order: Vec<usize>,
    /// For the instances that give manifests.
    environment: Environment,
}

impl Catalogue {
    /// An empty catalogue.
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox: Arc::new(sandbox), components: Vec::new() }
    }

    /// Adds a component, which gives way to those of its rank that were added earlier. With a `manifest` it is not asked
    /// what it holds, and gets no capability beyond those.
    pub fn add(&mut self, name: String, rank: Rank, code: Code, manifest: Option<Manifest>) {
        let manifest = manifest.map_or_else(OnceLock::new, |manifest| Arc::new(manifest).into());
        let component = Component::new(name, rank, code, Arc::new(Loaded { manifest, ..Loaded::default() }));
        self.components.insert(self.components.partition_point(|earlier| earlier.rank <= rank), component);
    }

    /// A copy that shares whatever either of them loads, but no failure to load.
    pub fn for_run(&self) -> Self {
        let copy = |own: &Component| Component::new(own.name.clone(), own.rank, own.code.clone(), own.loaded.clone());
        Self { sandbox: self.sandbox.clone(), components: self.components.iter().map(copy).collect() }
    }

    pub(crate) fn most_instances(&self) -> usize {
        self.sandbox.most_instances()
    }

    /// All the pinned components must be here.
    pub(crate) fn search(self: &Arc<Self>, environment: Environment, pins: &[Pin]) -> Result<Search> {
        let pinned = pins.iter().map(|pin| self.pinned(pin)).collect::<Result<Vec<_>>>()?;
        let mut order: Vec<usize> = (0..self.components.len()).collect();
        order.sort_by_key(|own| {
            (self.components[*own].rank, pinned.iter().position(|at| at == own).unwrap_or(usize::MAX))
        });
        Ok(Search { catalogue: self.clone(), order, environment })
    }

    /// The manifests of the components whose name and SHA-256 pass the test, each with that name.
    pub(crate) fn manifests(
        &self,
        environment: &Environment,
        test: impl Fn(&str, &str) -> bool,
    ) -> Result<Vec<(&str, &Manifest)>> {
        let chosen = self.components.iter().filter(|component| test(&component.name, component.code.digest()));
        chosen.map(|component| Ok((&*component.name, self.manifest(component, environment)?))).collect()
    }

    fn pinned(&self, Pin { plugin, sha256 }: &Pin) -> Result<usize> {
        if let Some(at) = self.components.iter().position(|own| own.code.digest().eq_ignore_ascii_case(sha256)) {
            return Ok(at);
        }
        let named = self.components.iter().find(|component| component.name.contains(plugin));
        let found = named.map_or("no plugin that is installed or given has it".to_owned(), |component| {
            format!("{} has {}", component.name, component.code.digest())
        });
        bail!("the plugin {plugin} is pinned to the SHA-256 {sha256}, and {found}")
    }

    fn plugin<'a>(&self, component: &'a Component, environment: &Environment) -> &'a sluicebox_sandbox::Result<Plugin> {
        let load = || self.sandbox.load(&component.name, &component.code, environment.pool.cancellation());
        component.plugin.get_or_init(|| shared(&component.loaded.plugin, load))
    }

    /// A component's manifest, perhaps without its schemas.
    fn outline<'a>(&self, component: &'a Component, environment: &Environment) -> Result<&'a Manifest> {
        let Loaded { manifest, noted, .. } = &*component.loaded;
        let recall = || {
            let note = manifest.get().is_none().then(|| self.sandbox.note(&component.code))??;
            let outline = note.read().and_then(|noted| serde_json::from_slice(&noted).ok()).or_else(|| {
                let mut outline = self.manifest(component, environment).ok()?.clone();
                let plain = outline.tools.iter_mut().filter(|tool| !tool.wants(Capability::Network));
                plain.for_each(|tool| tool.settings_schema = schema_outline(&tool.settings_schema));
                note.write(&serde_json::to_vec(&outline).ok()?);
                Some(outline)
            })?;
            Some(noted.get_or_init(|| outline))
        };
        noted.get().or_else(recall).map_or_else(|| self.manifest(component, environment), Ok)
    }

    fn manifest<'a>(&self, component: &'a Component, environment: &Environment) -> Result<&'a Manifest> {
        let describe = async |plugin: Plugin| plugin.instantiate(environment.clone()).await?.describe().await;
        let load = || block_on(describe(self.plugin(component, environment).clone()?)).map(Arc::new);
        Ok(component.named(component.manifest.get_or_init(|| shared(&component.loaded.manifest, load)))?)
    }
}

/// No run waits here for another's loading, since it could not then be cancelled.
fn shared<T: Clone, E>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    cell.get().map_or_else(|| load().map(|loaded| cell.get_or_init(|| loaded)), Ok).cloned()
}

impl Component {
    fn new(name: String, rank: Rank, code: Code, loaded: Arc<Loaded>) -> Self {
        Self { name, rank, code, loaded, plugin: OnceLock::new(), manifest: OnceLock::new() }
    }

    fn named<'a, T>(&self, result: &'a sluicebox_sandbox::Result<T>) -> Result<&'a T> {
        result.as_ref().map_err(|cause| anyhow!("cannot load the plugin {}: {cause}", self.name))
    }
}

impl Search {
    /// The first tool whose description passes the test.
    pub fn tool(&self, mut test: impl FnMut(&Description) -> bool) -> Result<Option<Arc<Tool>>> {
        let found = self.first(|manifest| manifest.tools.iter().find(|tool| test(tool)).cloned())?;
        Ok(found.map(|(plugin, digest, description)| Arc::new(Tool { description, plugin, digest: digest.to_owned() })))
    }

    /// The SHA-256 of each component that may do some of any node's work. With `all_tools`, of every component.
    pub fn shared_code(&self, all_tools: bool) -> Result<Vec<&str>> {
        let mut digests = Vec::new();
        for component in self.components() {
            let extends = || self.outline(component).map(|own| !own.formats.is_empty() || !own.functions.is_empty());
            if all_tools || component.rank == Rank::BuiltIn || extends()? {
                digests.push(component.code.digest());
            }
        }
        Ok(digests)
    }

    fn components(&self) -> impl Iterator<Item = &Component> {
        self.order.iter().map(|&at| &self.catalogue.components[at])
    }

    fn outline<'a>(&self, component: &'a Component) -> Result<&'a Manifest> {
        self.catalogue.outline(component, &self.environment)
    }

    fn first<T>(&self, mut find: impl FnMut(&Manifest) -> Option<T>) -> Result<Option<(Plugin, &str, T)>> {
        for component in self.components() {
            if let Some(found) = find(self.outline(component)?) {
                let plugin = component.named(self.catalogue.plugin(component, &self.environment))?.clone();
                return Ok(Some((plugin, component.code.digest(), found)));
            }
        }
        Ok(None)
    }

    fn extension<T>(&self, find: impl FnMut(&Manifest) -> Option<T>) -> Result<Option<(Plugin, T)>, String> {
        Ok(self.first(find).map_err(|error| error.to_string())?.map(|(plugin, _, found)| (plugin, found)))
    }
}

impl Extensions for Search {
    fn added_formats(&self) -> Result<Vec<(Format, bool)>, String> {
        let mut formats = Vec::new();
        for component in self.components().filter(|component| component.rank != Rank::BuiltIn) {
            let own = &self.outline(component).map_err(|error| error.to_string())?.formats;
            formats.extend(own.iter().map(|format| (format.clone(), component.rank == Rank::Replacing)));
        }
        Ok(formats)
    }

    fn format(&self, name: &str) -> Result<Option<(Plugin, Format)>, String> {
        self.extension(|manifest| manifest.formats.iter().find(|format| format.name == name).cloned())
    }

    fn function(&self, name: &str) -> Result<Option<(Plugin, Function)>, String> {
        self.extension(|manifest| manifest.functions.iter().find(|own| own.name.eq_ignore_ascii_case(name)).cloned())
    }

    fn function_names(&self) -> Result<Vec<String>, String> {
        let mut names = Vec::new();
        self.extension(|manifest| {
            names.extend(manifest.functions.iter().map(|function| function.name.clone()));
            None::<()>
        })?;
        Ok(names)
    }
}
