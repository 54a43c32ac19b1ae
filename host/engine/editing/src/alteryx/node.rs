//! Making one `Node` element hold an item.

use anyhow::{Context, Result, bail, ensure};
use roxmltree::Document;
use sluicebox_workflow::alteryx::xml::{element, escaped, source};

use super::merge::merged;
use super::settings::{self, Saved};
use super::splice::{Xml, lay_out, margin};
use super::{Plugin, flag};
use crate::tools::MACRO;
use crate::{Item, Kind, Settings, Tools};

const CONFIGURATION: &str = "Properties/Configuration";
const ANNOTATION: &str =
    r#"<Annotation DisplayMode="0"><Name /><DefaultAnnotationText /><Left value="False" /></Annotation>"#;
const CONTAINER: &str = r##"<Caption /><Style TextColor="#314c4a" FillColor="#ecf2f2" BorderColor="#314c4a" Transparency="25" Margin="25" /><Disabled value="False" /><Folded value="False" />"##;
const COMMENT: &str = r#"<Text /><Font name="Arial" size="8.25" style="0" /><TextColor name="Black" /><FillColor name="White" /><Shape shape="0" /><Justification Justification="0" />"#;

/// A node for a new item, and the item that it holds so far.
pub(super) fn blank(item: &Item, margin: &str, tools: &Tools) -> Result<(Xml, Item)> {
    let held = Item { kind: item.kind, tool: item.tool.clone(), ..Item::default() };
    if let Some(copied) = item.xml.as_ref().filter(|_| item.settings.is_none()) {
        let mut xml = Xml::new(margin, &copied.replace("\r\n", "\n"));
        xml.set_attribute("", "ToolID", &item.id)?;
        return Ok((xml, Item { text: item.text.clone(), ..held }));
    }
    let (plugin, settings) = match item.kind {
        Kind::Container if item.tool == "ControlContainer" => (Plugin::CONTROL_CONTAINER, CONTAINER),
        Kind::Container => (Plugin::of_drawing("AlteryxGuiToolkit.ToolContainer.ToolContainer"), CONTAINER),
        Kind::Comment => (Plugin::of_drawing("AlteryxGuiToolkit.TextBox.TextBox"), COMMENT),
        Kind::Tool if item.tool == MACRO => (Plugin::of_macro(".yxmc"), ""),
        Kind::Tool => {
            let mut names = tools.named(&item.tool).into_iter().flat_map(|tool| &tool.alteryx_names);
            let plugin = names.find_map(|name| Plugin::named(name));
            (plugin.with_context(|| format!("a {} cannot be written for Alteryx", item.tool))?, "")
        }
    };
    let interface = Some(plugin.interface).filter(|own| !own.is_empty()).map(|own| format!(" Plugin=\"{own}\""));
    let (id, interface, engine) = (escaped(&item.id), interface.unwrap_or_default(), plugin.engine_settings());
    let xml = format!(
        "<Node ToolID=\"{id}\"><GuiSettings{interface}><Position x=\"0\" y=\"0\" /></GuiSettings><Properties>\
         <Configuration>{settings}</Configuration>{ANNOTATION}</Properties>{}</Node>",
        engine.unwrap_or_default()
    );
    Ok((Xml::new(margin, &lay_out(&xml, margin)?), held))
}

/// Changes what differs. Gives why the node does not hold all of the new settings, if it does not.
pub(super) fn change(xml: &mut Xml, old: &Item, new: &Item, tools: &Tools) -> Result<Option<String>> {
    let pairs =
        [(old.at.filter(|_| !old.look.is_unplaced), new.at, ["x", "y"]), (old.size, new.size, ["width", "height"])];
    for (old, new, names) in pairs {
        for (axis, name) in names.into_iter().enumerate() {
            if let Some(new) = new.filter(|new| old.is_none_or(|old| old[axis] != new[axis])) {
                xml.set_attribute("GuiSettings/Position", name, &new[axis].round().to_string())?;
            }
        }
    }
    if old.text != new.text {
        let path = match new.kind {
            Kind::Tool => "Properties/Annotation/AnnotationText",
            Kind::Container => "Properties/Configuration/Caption",
            Kind::Comment if old.tool == "HtmlBox" => "Properties/Configuration/URL",
            Kind::Comment => "Properties/Configuration/Text",
        };
        xml.set_text(path, &new.text)?;
    }
    for (name, old, new) in [("Disabled", old.is_disabled, new.is_disabled), ("Folded", old.is_folded, new.is_folded)] {
        if old != new {
            xml.set_attribute(&format!("{CONFIGURATION}/{name}"), "value", flag(new))?;
        }
    }
    let Some(settings) = new.settings.as_ref().filter(|_| new.kind == Kind::Tool && old.settings != new.settings)
    else {
        return Ok(None);
    };
    Ok(configure(xml, &new.tool, old.settings.as_ref(), settings, tools).err().map(|why| format!("{why:#}")))
}

fn configure(xml: &mut Xml, tool: &str, old: Option<&Settings>, new: &Settings, tools: &Tools) -> Result<()> {
    let after = settings::write(tool, new, tools)?;
    let plugin = if tool == MACRO { Some(Plugin::of_macro(&after.name)) } else { Plugin::named(&after.name) };
    let before = old.and_then(|old| settings::write(tool, old, tools).ok());
    let before = before.filter(|before| tool == MACRO || before.name == after.name);
    let saved_name = xml.read(|node| sluicebox_workflow::alteryx::tool_name(node).to_owned())?;
    let is_same_macro = before.as_ref().is_some_and(|before| before.name == after.name);
    let is_same_plugin = if tool == MACRO { is_same_macro } else { saved_name.eq_ignore_ascii_case(&after.name) };
    // Some tools have two names that share one form.
    let is_alike = is_same_plugin
        || (tool != MACRO && before.is_some() && means_the_same(&saved_name, &after.configuration, &after, tools));
    if !is_alike {
        let Some(plugin) = plugin else { bail!("no workflow has shown how Designer saves {}", after.name) };
        xml.replace("EngineSettings", |_| Ok(plugin.engine_settings().unwrap_or_default()))?;
        let interface = Some(plugin.interface).filter(|own| !own.is_empty());
        xml.replace("GuiSettings", |own| Ok(super::splice::with_attribute(own, "Plugin", interface)))?;
    }
    xml.replace(CONFIGURATION, |saved| {
        if is_alike || tool == MACRO {
            let new = Document::parse(&after.configuration)?;
            // What was saved but not in use may have come into use. Failing all else, only other elements are kept.
            for old in before.iter().map(|own| &*own.configuration).chain(["<Configuration/>"]) {
                let own = merged(saved, Document::parse(old)?.root_element(), new.root_element())?;
                if tool == MACRO || means_the_same(&saved_name, &own, &after, tools) {
                    return Ok(own);
                }
            }
        }
        lay_out(&after.configuration, margin(saved))
    })?;
    // Designer writes this anew, and until then it would tell of the old settings.
    xml.replace("Properties", |own| {
        let (whole, start) = (source(own), own.range().start);
        let stale = element(own, "Annotation/DefaultAnnotationText").filter(|stale| stale.has_children());
        let Some(stale) = stale.map(|stale| stale.range()) else { return Ok(whole.to_owned()) };
        Ok([&whole[..stale.start - start], "<DefaultAnnotationText />", &whole[stale.end - start..]].concat())
    })?;
    ensure!(!after.configuration.contains("<File FileFormat=\"\""), "Alteryx has no file of this format");
    match &settings::lost(tool, new, &after, tools)?[..] {
        [] => Ok(()),
        lost => bail!("Alteryx has no place for {}", lost.join(", ")),
    }
}

fn means_the_same(name: &str, configuration: &str, wanted: &Saved, tools: &Tools) -> bool {
    let wanted = tools.read(&wanted.name, &wanted.configuration);
    tools.read(name, configuration).is_ok_and(|found| wanted.is_ok_and(|wanted| wanted == found))
}
