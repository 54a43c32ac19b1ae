//! Bundles the scripts and styles in `page`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

/// The manual is the help of the formula editor.
const SOURCES: [&str; 5] =
    ["page", "package.json", "package-lock.json", "../../../docs/formulas.md", "../../../docs/spatial.md"];

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error:#}");
    }
}

fn build() -> Result<()> {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // All builds share the packages. OUT_DIR is TARGET/PROFILE/build/CRATE/out.
    let packages = out.ancestors().nth(4).unwrap_or(&out).join("pages");
    install(&packages)?;
    let mut esbuild = std::process::Command::new(packages.join("node_modules/.bin/esbuild"));
    esbuild.env("PATH", node_path()?).env("NODE_PATH", packages.join("node_modules"));
    esbuild.args(["designer=page/designer.tsx", "report=page/report/main.tsx", "loader=page/report/loader.ts"]);
    esbuild.args(["--bundle", "--minify", "--format=esm", "--jsx=automatic"]);
    esbuild.args(["--loader:.md=text", "--log-level=warning"]).arg(format!("--outdir={}", out.display()));
    ensure!(esbuild.status()?.success(), "the pages did not build");
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(&fs::read(out.join("report.js"))?)?;
    Ok(fs::write(out.join("report.packed"), BASE64_STANDARD.encode(packed.finish()?))?)
}

fn install(folder: &Path) -> Result<()> {
    let (lock, installed) = (fs::read("package-lock.json")?, folder.join("installed.json"));
    if fs::read(&installed).is_ok_and(|own| own == lock) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    for file in ["package.json", "package-lock.json"] {
        fs::copy(file, folder.join(file))?;
    }
    let mut npm = std::process::Command::new("npm");
    npm.env("PATH", node_path()?).current_dir(folder).stdout(std::io::stderr());
    npm.args(["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    ensure!(npm.status()?.success(), "npm could not install the pages' libraries");
    Ok(fs::write(installed, lock)?)
}

fn node_path() -> Result<std::ffi::OsString> {
    sluicebox_toolchain::path_with_node(|text| println!("cargo::warning={text}"))
}
