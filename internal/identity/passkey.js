// The browser's side of passkeys. Each function rejects with an Error whose
// message can be shown to the person.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

const toText = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

const descriptors = (keyring) => keyring.keys.map((id) => ({ type: "public-key", id: toBytes(id) }));

async function post(step, csrf, body = {}) {
  const response = await fetch(`/passkeys/${step}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRF-Token": csrf },
    body: JSON.stringify(body),
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.detail ?? `The Runtime answered ${response.status}. Try again.`);
  return reply;
}

// ask runs one ceremony, and returns the named fields of its answer as JSON.
async function ask(ceremony, keyring, publicKey, fields) {
  if (location.origin !== keyring.origin) throw new Error(`Passkeys work only at ${keyring.origin}. Sign in there.`);
  if (!globalThis.PublicKeyCredential) throw new Error("This browser has no passkeys. Use another.");
  let credential;
  try {
    credential = await navigator.credentials[ceremony]({ publicKey });
  } catch (cause) {
    const messages = {
      NotAllowedError: "The passkey was cancelled or not found, so nothing was done.",
      InvalidStateError: "This device already holds one of your passkeys.",
    };
    throw new Error(messages[cause.name] ?? `The passkey failed: ${cause.message}`, { cause });
  }
  return {
    id: credential.id,
    rawId: toText(credential.rawId),
    type: credential.type,
    response: Object.fromEntries(fields.map((field) => [field, toText(credential.response[field])])),
  };
}

// sign returns an assertion over a base64url challenge, as a JSON string.
export async function sign(challenge, csrf) {
  const keyring = await post("keys", csrf);
  if (keyring.keys.length === 0) throw new Error("You have no passkey yet. Add one on your account page.");
  const options = {
    challenge: toBytes(challenge),
    rpId: keyring.rp_id,
    allowCredentials: descriptors(keyring),
    userVerification: "required",
  };
  return JSON.stringify(await ask("get", keyring, options, ["clientDataJSON", "authenticatorData", "signature"]));
}

// enrol makes a passkey and records it. A person who has one is asked for it too.
export async function enrol(label, csrf) {
  const { keyring, challenge, user, algorithms } = await post("begin", csrf);
  const options = {
    challenge: toBytes(challenge),
    rp: { id: keyring.rp_id, name: "Runtime OS" },
    user: { id: toBytes(user.id), name: user.name, displayName: user.name },
    pubKeyCredParams: algorithms,
    excludeCredentials: descriptors(keyring),
    authenticatorSelection: { residentKey: "preferred", userVerification: "required" },
    attestation: "none",
  };
  const response = await ask("create", keyring, options, ["clientDataJSON", "attestationObject"]);
  const reply = await post("finish", csrf, { label, response });
  if (!reply.prove) return reply;
  return post("finish", csrf, { label, response, proof: JSON.parse(await sign(reply.prove, csrf)) });
}
