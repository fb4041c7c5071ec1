// Stands before a Temporal server as its hosts do: it speaks TLS, and demands an API key.
// Arguments: the certificate, its private key, the API key and the server's address.
// It prints its port, and ends with its input.
const { readFileSync } = require('node:fs');
const http2 = require('node:http2');

const [cert, key, apiKey, address] = process.argv.slice(2);
const temporal = http2.connect(`http://${address}`);
const front = http2.createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) });

front.on('stream', (stream, headers) => {
  stream.on('error', () => {});
  if (headers.authorization !== `Bearer ${apiKey}`) {
    const refusal = { 'content-type': 'application/grpc', 'grpc-status': 16, 'grpc-message': 'bad API key' };
    return stream.respond(refusal, { endStream: true });
  }
  const call = temporal.request({ ...headers, ':scheme': 'http' });
  let trailers = {};
  call.on('error', () => stream.destroy());
  call.on('trailers', (given) => (trailers = given));
  call.on('response', (answer) => {
    if (stream.destroyed) return;
    if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
    stream.respond(answer, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers));
    call.pipe(stream);
  });
  stream.pipe(call);
});

front.listen(0, '127.0.0.1', () => console.log(front.address().port));
process.stdin.on('end', () => process.exit()).resume();
