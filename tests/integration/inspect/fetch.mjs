// fetch.mjs URL...: prints each page. The first request has $TOKEN.
let headers = { Authorization: `Bearer ${process.env.TOKEN}` };
for (const url of process.argv.slice(2)) {
  process.stdout.write(await (await fetch(url, { headers })).text());
  headers = {};
}
