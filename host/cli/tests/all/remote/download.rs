//! Download, against mock servers on the loopback address.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{SETTINGS, fails, rows, run, succeeds, tapped};
use crate::support::Folder;

/// A server whose answer depends on the path, and is otherwise the request's first line and body.
pub struct Mock {
    pub host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    fn start() -> Self {
        Self::following(&[])
    }

    /// Its first answers are these, in turn: each a status with any headers, and a body.
    pub fn following(script: &[(&str, &str)]) -> Self {
        let script: Vec<_> = script.iter().map(|&(status, body)| (status.to_owned(), body.into())).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { host: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            let mut script = script.into_iter();
            for stream in listener.incoming().flatten() {
                let (requests, scripted) = (requests.clone(), script.next());
                std::thread::spawn(move || answer(&stream, &requests, scripted));
            }
        });
        mock
    }

    /// The tool `links`, with a row for each path.
    pub fn links(&self, paths: &[&str]) -> String {
        let rows: Vec<String> = paths.iter().map(|path| format!("['http://{}{path}', 'a&b é']", self.host)).collect();
        format!("links: {{tool: text-input, fields: [link, note], rows: [{}]}}", rows.join(", "))
    }

    /// The requests since the last call, in lower case.
    pub fn heard(&self) -> String {
        std::mem::take(&mut *self.requests.lock().unwrap()).concat().to_lowercase()
    }
}

fn answer(
    mut stream: &TcpStream,
    requests: &Mutex<Vec<String>>,
    scripted: Option<(String, Vec<u8>)>,
) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    requests.lock().unwrap().push(format!("{head}{}\n", String::from_utf8_lossy(&body)));
    let line = head.split(" HTTP/").next().unwrap_or_default();
    let (status, body) = match line.split_once(' ').unwrap_or_default().1 {
        _ if let Some(scripted) = scripted => scripted,
        "/missing" => ("404 Not Found".to_owned(), b"gone".to_vec()),
        "/latin" => ("200 OK\r\nContent-Type: text/plain; charset=ISO-8859-1".to_owned(), b"caf\xe9".to_vec()),
        "/circle" => ("307 Temporary Redirect\r\nLocation: /circle".to_owned(), Vec::new()),
        "/silent" => return reader.read(&mut [0]).map(drop),
        "/cut" => return stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"),
        "/endless" => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return io::copy(&mut io::repeat(b'x'), &mut stream).map(drop);
        }
        path if path.starts_with("/with/") => {
            let (header, body) = path["/with/".len()..].split_once(';').unwrap();
            let header = String::from_utf8(BASE64_STANDARD.decode(header).unwrap()).unwrap();
            (format!("200 OK\r\n{header}"), BASE64_STANDARD.decode(body).unwrap())
        }
        path => match path.strip_prefix("/to/") {
            Some(host) => (format!("302 Found\r\nLocation: http://{host}/moved"), Vec::new()),
            None => ("200 OK".to_owned(), [line.as_bytes(), b";", &body].concat()),
        },
    };
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())?;
    stream.write_all(&body)
}

fn download(settings: &str) -> String {
    format!("rows: {{tool: download, from: links, url_field: link, {settings}}}")
}

fn third_cells(rows: Vec<String>) -> Vec<String> {
    rows.iter().map(|row| row.split(" | ").nth(2).unwrap().to_owned()).collect()
}

#[test]
fn requests_are_composed_from_settings_and_fields() {
    let (folder, mock) = (Folder::new(), Mock::start());
    let send = |settings| {
        third_cells(rows(&folder, &[&mock.links(&["/x y?k=1"]), &download(settings)], &["--allow-net", &mock.host]))
    };
    assert_eq!(send("query: {page: 2}, query_fields: [note]"), ["GET /x%20y?k=1&page=2&note=a%26b+%C3%A9;"]);
    assert_eq!(send("method: delete, query: {id: 7}"), ["DELETE /x%20y?k=1&id=7;"]);
    assert_eq!(send("method: PUT, body_field: note, query: {id: 7}"), ["PUT /x%20y?k=1&id=7;a&b é"]);
    assert_eq!(send("method: PURGE, body: all"), ["PURGE /x%20y?k=1;all"]);
    mock.heard();
    let settings = "method: POST, query_fields: {except: [link]}, headers: {X-Key: k}, header_fields: [note], user: ann, password: pw";
    assert_eq!(send(settings), ["POST /x%20y?k=1;note=a%26b+%C3%A9"]);
    let heard = mock.heard();
    // "ann:pw" is YW5uOnB3 in Base64.
    for header in
        ["x-key: k", "note: a&b é", "authorization: basic yw5uonb3", "content-type: application/x-www-form-urlencoded"]
    {
        assert!(heard.contains(header), "no {header} in {heard}");
    }
    let two_lines = download(r#"headers: {X-Key: "a\r\nOther: b"}"#);
    fails(&run(&folder, &[&mock.links(&["/"]), &two_lines], &["--allow-net", &mock.host]), "holds a line break");
}

#[test]
fn answers_become_text_bytes_or_files() {
    let (folder, mock) = (Folder::new(), Mock::start());
    let (links, grant) = (mock.links(&["/latin", "/missing", "/1", "/2"]), ["--allow-net", "127.0.0.1"]);
    let texts = rows(&folder, &[&links, &download("at_once: 3, per_minute: 60000")], &grant);
    assert!(texts[1].contains(r"gone | HTTP/1.1 404 Not Found\r\nContent-Length: 4\r\n"), "{texts:?}");
    assert_eq!(third_cells(texts), ["café", "gone", "GET /1;", "GET /2;"]);
    assert_eq!(third_cells(rows(&folder, &[&links, &download("encoding: '1251'")], &grant))[0], "cafй");
    assert_eq!(third_cells(rows(&folder, &[&links, &download("output: blob")], &grant))[0], "636166e9");
    assert!(
        third_cells(rows(&folder, &[&links, &download("output: temporary-file")], &grant))[0].starts_with("%temp%")
    );

    let to_file = download("output: file, path_field: note");
    fails(&run(&folder, &[&links, &to_file], &grant), "row 2: an earlier row was also saved as a&b é");
    assert!(!folder.path("a&b é").exists());
    succeeds(&run(&folder, &[&mock.links(&["/latin"]), &to_file], &grant));
    assert_eq!(std::fs::read(folder.path("a&b é")).unwrap(), b"caf\xe9");
}

/// A path whose answer has this header, and this body in Base64.
fn with(header: &str, body: &str) -> String {
    format!("/with/{};{body}", BASE64_STANDARD.encode(header))
}

/// "café", as Python's `gzip` packs it. The other bodies here are from `zlib` and pyarrow.
const GZIP: &str = "H4sIAAAAAAACA0tOTDu8EgC1Qq2YBQAAAA==";

#[test]
fn a_compressed_answer_is_unpacked() {
    let (folder, mock) = (Folder::new(), Mock::start());
    let grant = ["--allow-net", &mock.host];
    let coded = |coding: &str, body: &str| with(&format!("Content-Encoding: {coding}"), body);
    let paths = [
        coded("GZIP", GZIP),
        coded("deflate", "eJxLTkw7vBIABtkClw=="),
        coded("deflate", "S05MO7wSAA=="),
        coded("br", "CwKAY2Fmw6kD"),
        coded("zstd", "KLUv/SAFKQAAY2Fmw6k="),
        coded("deflate, gzip", "H4sIAAAAAAACA6uY4+3nY71HiIHtJtN0ADSD6EENAAAA"),
        coded("UTF-8", "Y2Fmw6k="),
    ];
    let links = mock.links(&paths.each_ref().map(String::as_str));
    assert_eq!(third_cells(rows(&folder, &[&links, &download("")], &grant)), ["café"; 7]);
    assert_eq!(third_cells(rows(&folder, &[&mock.links(&[&coded("gzip", "")]), &download("")], &grant)), [""]);

    let to_file = download("output: file, path_field: note");
    succeeds(&run(&folder, &[&mock.links(&[&paths[0]]).replace("a&b é", "a.txt.gz"), &to_file], &grant));
    let file = std::fs::File::open(folder.path("a.txt.gz")).unwrap();
    assert_eq!(io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap(), "café");

    let zeros = "H4sIAAAAAAACAzv9/789gwrDo40ORe////j/n72BxUFGrOHdX/n///8zTGDoOMx0Ye//x///yzMIMRRGMOz6Xv/n/39mByYFPm6H7//6//+vZ/BgOJLI+OLe/4////MzcDZY6DDc/W3/7/9/RgVGgXbWBdX/j0Mt2cBQMmoJzS3RR7aEAQAMd0rf4QEAAA==";
    for (path, message) in [
        (coded("compress", GZIP), "the Content-Encoding \"compress\", which is not supported"),
        (coded("gzip", &GZIP[..24]), "cannot be unpacked as gzip"),
        (coded("br", "CwKAY2Fm"), "cannot be unpacked as br"),
        (coded("br, gzip", zeros), "grows past the limit of 256 MB"),
    ] {
        fails(&run(&folder, &[&mock.links(&[&path]), &download("output: temporary-file")], &grant), message);
    }
}

#[test]
fn text_that_may_be_misread_is_reported() {
    let (folder, mock) = (Folder::new(), Mock::start());
    let grant = ["--allow-net", &mock.host];
    let links = |kind: &str, body: &str| mock.links(&[&with(&format!("Content-Type: {kind}"), body)]);
    let spaced = links("text/plain; Charset = \"utf-16le\"; a=b", "YwBhAGYA6QA=");
    assert_eq!(third_cells(rows(&folder, &[&spaced, &download("")], &grant)), ["café"]);
    for (kind, body, message) in [
        ("text/plain; charset=latin1", "Y2Fmw6k=", "says that it is latin1, and looks like UTF-8"),
        ("text/plain; charset=utf-7", "Y2FmK0FPay0=", "its charset utf-7 is not supported"),
        ("text/plain", "YwBhAA==", "does not look like UTF-8"),
        ("application/gzip", GZIP, "is a gzip or zip file"),
    ] {
        let said = run(&folder, &[&links(kind, body), &download("")], &grant).messages;
        assert!(said.contains(message), "no {message} in {said}");
    }
}

#[test]
fn every_host_needs_a_grant_and_credentials_stay_with_their_own() {
    let (folder, first, second) = (Folder::new(), Mock::start(), Mock::start());
    let (links, plain) = (first.links(&[&format!("/to/{}", second.host)]), download("headers: {X-Key: k}"));
    fails(&run(&folder, &[&links, &plain], &[]), &format!("--allow-net {} grants it", first.host));
    succeeds(&folder.sluicebox(["check", "flow.yaml", "--allow-net", &first.host]));
    assert_eq!(first.heard(), "");
    fails(
        &run(&folder, &[&links, &plain], &["--allow-net", &first.host]),
        &format!("--allow-net {} grants it", second.host),
    );
    assert_eq!(second.heard(), "");

    let site = format!("{{url: 'http://{}/to', user: ann, password: pw, headers: {{X-Token: t}}}}", first.host);
    folder.write(SETTINGS, format!("allow_net: ['{}']\nconnections: {{api: {{http: {site}}}}}", second.host));
    let below = format!("links: {{tool: text-input, fields: [link, note], rows: [['{}', x]]}}", second.host);
    let named = download("connection: api, headers: {X-Key: k}");
    assert_eq!(third_cells(rows(&folder, &[&below, &named], &[])), ["GET /moved;"]);
    let (at_first, at_second) = (first.heard(), second.heard());
    for secret in ["x-key", "x-token", "authorization"] {
        assert!(at_first.contains(secret) && !at_second.contains(secret), "{secret}");
    }
    fails(&run(&folder, &[&second.links(&["/"]), &named], &[]), "its connection is only for");
}

#[test]
fn a_bad_answer_ends_the_run_with_its_cause() {
    let (folder, mock) = (Folder::new(), Mock::start());
    for (path, timeout, message) in [
        ("/circle", 600, "redirects more than 20 times"),
        ("/silent", 1, "it timed out"),
        ("/cut", 600, "row 1: the request to 127.0.0.1"),
        ("/endless", 600, "reached its memory limit"),
    ] {
        let tools = [&*mock.links(&[path]), &download(&format!("timeout: {timeout}"))];
        fails(&run(&folder, &tools, &["--allow-net", &mock.host, "--memory", "64MB"]), message);
    }
}

#[test]
fn a_saved_tool_runs() {
    let (folder, mock) = (Folder::new(), Mock::start());
    let flow = format!(
        r#"<AlteryxDocument yxmdVer="2020.1"><Nodes>
        <Node ToolID="1"><GuiSettings Plugin="AlteryxBasePluginsGui.TextInput.TextInput"/><Properties><Configuration>
        <Fields><Field name="URL"/><Field name="id"/></Fields><Data><r><c>{}/form</c><c>7</c></r></Data>
        </Configuration></Properties></Node>
        <Node ToolID="2"><GuiSettings Plugin="AlteryxConnectorGui.Download.Download"/><Properties><Configuration>
        <URLField>URL</URLField><OutputMode>String</OutputMode><CodePage>65001</CodePage><EncodeURLs value="True"/>
        <Headers><NameValues><Item name="Accept" value="text/csv"/></NameValues>
        <Fields><Field name="id"/><Field name="URL" selected="False"/><Field name="*Unknown" selected="False"/></Fields></Headers>
        <Payload><HTTPAction>POST</HTTPAction><QueryStringBodyMode>Compose</QueryStringBodyMode>
        <ComposeNameValues><Item name="page" value="1"/></ComposeNameValues>
        <ComposeFields><Field name="URL" selected="False"/><Field name="*Unknown"/></ComposeFields></Payload>
        <UserName>ann</UserName><Password>0123ABCD</Password><numConnections>2</numConnections><Timeout>600</Timeout>
        </Configuration></Properties></Node></Nodes><Connections><Connection>
        <Origin ToolID="1" Connection="Output"/><Destination ToolID="2" Connection="Input"/></Connection></Connections>
        </AlteryxDocument>"#,
        mock.host
    );
    let arguments = ["run", "flow.yxmd", "--tap", "2:Output=rows.arrow"];
    fails(&folder.write("flow.yxmd", flow).sluicebox(arguments), "has \"login:ann\" among its `aliases`");
    let site = format!("{{url: 'http://{}', user: ann, password: pw}}", mock.host);
    folder.write(SETTINGS, format!("connections: {{api: {{aliases: ['login:ann'], http: {site}}}}}"));
    succeeds(&folder.sluicebox(arguments));
    assert_eq!(third_cells(tapped(&folder)), ["POST /form;page=1&id=7"]);
    let heard = mock.heard();
    assert!(
        heard.contains("accept: text/csv") && heard.contains("id: 7") && heard.contains("basic yw5uonb3"),
        "{heard}"
    );
}
