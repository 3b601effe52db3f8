// Stands in for `powershell -Command -`: it answers each query with the next of the lists in its argument, and then
// exits. As PowerShell does, it prints a quoted string as it is, and ends its lines with CRLF.
import { createInterface } from 'node:readline';

const lists = JSON.parse(process.argv[2]);

for await (const line of createInterface(process.stdin)) {
  const rows = line.startsWith('Get-CimInstance') ? lists.shift() : [line.slice(1, -1)];
  if (rows === undefined) process.exit(1);
  process.stdout.write(rows.map((row) => `${row}\r\n`).join(''));
}
