// Puts an official TypeScript client at the service of clients.py, in lines of JSON on stdin and stdout.
// It is CommonJS, since only require() follows NODE_PATH to the test cache.
//
// usage: adapter.cjs 1|2 URL | COMMAND...      the major version, and the server; over HTTP the token is $TOKEN
const readline = require("node:readline");

const [major, server, ...args] = process.argv.slice(2);
const identity = { name: "runa-test", version: "1" };

function firstVersion() {
  const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
  const client = new Client(identity);
  return {
    client,
    callTool: (params, options) => client.callTool(params, undefined, options),
    ...require("@modelcontextprotocol/sdk/client/stdio.js"),
    ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
  };
}

function secondVersion() {
  const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
  const client = new Client(identity, { versionNegotiation: { mode: "auto" } });
  return {
    client,
    callTool: (params, options) => client.callTool(params, options),
    StreamableHTTPClientTransport,
    ...require("@modelcontextprotocol/client/stdio"),
  };
}

const sdk = major === "1" ? firstVersion() : secondVersion();
const calls = new Map();

function say(message) {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

// A client handles a result at once and a notification later, so progress that is read with the result seems late.
function complain(error) {
  if (!error.message.includes("progress notification for an unknown token")) say({ complaint: String(error) });
}

function makeTransport() {
  if (!server.startsWith("http://")) return new sdk.StdioClientTransport({ command: server, args, env: process.env });
  const headers = { Authorization: `Bearer ${process.env.TOKEN}` };
  return new sdk.StreamableHTTPClientTransport(new URL(server), { requestInit: { headers } });
}

// Version 1 has no getter for the revision, but tells it to a transport that has this method.
async function connect() {
  const transport = makeTransport();
  let revision;
  transport.setProtocolVersion ??= (version) => {
    revision = version;
  };
  await sdk.client.connect(transport);
  return sdk.client.getNegotiatedProtocolVersion?.() ?? transport.protocolVersion ?? revision;
}

function call({ id, name, arguments: values, progress }) {
  calls.set(id, new AbortController());
  const onprogress = progress ? (report) => say({ id, progress: report.progress }) : undefined;
  sdk.callTool({ name, arguments: values }, { signal: calls.get(id).signal, onprogress }).then(
    (result) => say({ id, result }),
    (error) => say({ id, error: String(error) }),
  );
}

async function main() {
  const revision = await connect();
  sdk.client.onerror = complain;
  say({ revision, tools: (await sdk.client.listTools()).tools });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    if (request.cancel) calls.get(request.id).abort();
    else call(request);
  }
  sdk.client.onerror = undefined;
  await sdk.client.close();
}

main();
