const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const CELL = "vscode-notebook-cell";

let client;

// The page is on the server's machine, which a browser on the user's may not reach.
async function showGraph({ uri }) {
  const file = vscode.Uri.parse(uri);
  const title = `Graph of ${file.path.split("/").pop().replace(".html", "")}`;
  const options = { enableScripts: true, localResourceRoots: [] };
  const panel = vscode.window.createWebviewPanel(
    "anabranch",
    title,
    vscode.ViewColumn.Beside,
    options,
  );
  panel.webview.html = new TextDecoder().decode(await vscode.workspace.fs.readFile(file));
  return { success: true };
}

exports.activate = async () => {
  const command = vscode.workspace.getConfiguration("anabranch").get("path");
  const options = {
    documentSelector: ["file", "untitled", CELL].map((scheme) => ({ scheme, language: "python" })),
    middleware: {
      // The server pushes the findings of cells, so pulling them would show each twice.
      provideDiagnostics: (document, previous, token, next) =>
        (document.uri ?? document).scheme === CELL
          ? { kind: "full", items: [] }
          : next(document, previous, token),
      window: { showDocument: showGraph },
    },
  };
  client = new LanguageClient("anabranch", "Anabranch", { command, args: ["server"] }, options);
  await client.start();
};

exports.deactivate = () => client?.stop();
