//! The members of a zip archive that a user sent.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};

use crate::designs::is_plain_path;

const MOST_MEMBERS: u64 = 10_000;

/// They are read outside any job's budget.
pub(super) const LARGEST: u64 = 32 << 20;

/// The name and content of the member to which `rank` gives the least value. One that is too large has no content.
pub(super) fn best_member<R: Ord>(
    archive: &Path,
    rank: impl Fn(&str) -> Option<R>,
) -> Result<(String, Option<Vec<u8>>)> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let zip = ZipArchive::from_file(File::open(archive)?, &mut buffer)?;
    let (mut entries, mut best) = (zip.entries(&mut buffer), None::<(R, _, _, _)>);
    while let Some(entry) = entries.next_entry()? {
        let name = String::from_utf8_lossy(entry.file_path().as_bytes()).replace('\\', "/");
        let name = name.trim_start_matches("./");
        if let Some(own) = rank(name).filter(|own| best.as_ref().is_none_or(|(least, ..)| own < least)) {
            best = Some((own, name.to_owned(), entry.compression_method(), entry.wayfinder()));
        }
    }
    let Some((_, name, method, place)) = best else { bail!("the archive has no such file") };
    let (entry, mut content) = (zip.get_entry(place)?, Vec::new());
    decoded(&name, method, entry.reader())?.take(LARGEST + 1).read_to_end(&mut content)?;
    Ok((name, (content.len() as u64 <= LARGEST).then_some(content)))
}

/// Puts every member in a folder, but for hidden ones. They may take `room` bytes.
pub(crate) fn unpack(archive: &Path, folder: &Path, mut room: u64) -> Result<()> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let zip = ZipArchive::from_file(File::open(archive)?, &mut buffer)?;
    let (mut entries, mut count) = (zip.entries(&mut buffer), 0);
    while let Some(entry) = entries.next_entry()? {
        count += 1;
        ensure!(count <= MOST_MEMBERS, "the package has more than the limit of {MOST_MEMBERS} files");
        let name = String::from_utf8_lossy(entry.file_path().as_bytes()).replace('\\', "/");
        let name = name.trim_start_matches("./");
        if name.ends_with('/') || !is_plain_path(name) {
            continue;
        }
        let (path, member) = (folder.join(name), zip.get_entry(entry.wayfinder())?);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut content = decoded(name, entry.compression_method(), member.reader())?.take(room + 1);
        let size = std::io::copy(&mut content, &mut File::create(path)?)?;
        ensure!(size <= room, "you have no room left for the package's files");
        room -= size;
    }
    Ok(())
}

fn decoded<'a>(name: &str, method: CompressionMethod, stored: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    Ok(match method {
        CompressionMethod::STORE => Box::new(stored),
        CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(stored)),
        other => bail!("{name} is compressed with {other}"),
    })
}

/// Whether a workbook has several sheets, so that it matters which one is read.
pub(crate) fn has_several_sheets(workbook: &Path) -> bool {
    let index = best_member(workbook, |name| (name == "xl/workbook.xml").then_some(()));
    index.is_ok_and(|(_, xml)| {
        let xml = String::from_utf8_lossy(xml.as_deref().unwrap_or_default());
        roxmltree::Document::parse(&xml)
            .is_ok_and(|index| index.descendants().filter(|node| node.has_tag_name("sheet")).count() > 1)
    })
}
