# The file for Meteor.settings, from the app's folder. If METEOR_SETTINGS is set, that is used instead.
settings=@settings@

check_app() {
  command -v meteor > /dev/null || refuse 'meteor is not installed.'
  # Each build gets a MongoDB of its own, and sends no mail.
  unset MONGO_URL MONGO_OPLOG_URL MAIL_URL
}

build_app() {
  # This downloads the build's release if it is missing. Until then, `meteor npm` is that of another release.
  meteor --version
  @install@
  meteor build "$SCRATCH/output" --directory --server-only
  # The bundle must run on its release's Node, beside which Meteor keeps a MongoDB.
  meteor node -p 'require("path").resolve(process.execPath, "../..")' > "$SCRATCH/tools"
  tools=$(tail -n 1 "$SCRATCH/tools")
  cd "$SCRATCH/output/bundle/programs/server"
  # npm 6 needs this setting as root. As a flag, npm 12 would refuse it.
  PATH=$tools/bin:$PATH npm_config_unsafe_perm=true npm install
}

# Serves the app on $PORT, and stays in the foreground.
start_app() {
  PATH=$(tail -n 1 "$SCRATCH/tools")/bin:$PATH
  if [ -n "$settings" ] && [ -z "${METEOR_SETTINGS:-}" ]; then
    # A file that git ignores is only in the checkout.
    [ -f "$settings" ] || settings=$root/$app/$settings
    [ -f "$settings" ] || refuse "There is no $settings. Commit it, or set METEOR_SETTINGS to its content."
    METEOR_SETTINGS=$(node -p 'require("fs").readFileSync(process.argv[1], "utf8").trim()' "$settings")
    export METEOR_SETTINGS
  fi
  cd "$SCRATCH/output/bundle"
  driver=$PWD/programs/server/npm/node_modules/meteor/npm-mongo/node_modules/mongodb
  if [ -f programs/server/packages/mongo.js ]; then start_mongo; fi
  NODE_ENV=production BIND_IP=127.0.0.1 ROOT_URL=$URL node main.js
}

# A replica set of one member, since only that has an oplog. Without one, Meteor polls.
start_mongo() {
  local host=127.0.0.1:$SPARE_PORT mongod
  mkdir "$SCRATCH/db"
  "$(tail -n 1 "$SCRATCH/tools")/mongodb/bin/mongod" --bind_ip 127.0.0.1 --port "$SPARE_PORT" --nounixsocket \
    --dbpath "$SCRATCH/db" --replSet meteor --oplogSize 256 --wiredTigerCacheSizeGB 0.5 > "$SCRATCH/mongod.log" 2>&1 &
  mongod=$!
  until [ "$(listeners "$SPARE_PORT")" = "$mongod" ]; do
    is_running "$mongod" || refuse "mongod ended: $(tail -n 10 "$SCRATCH/mongod.log")"
    sleep 0.2
  done
  node - "$driver" "$host" << 'JS'
const [driver, host] = process.argv.slice(2);
async function initiate() {
  const client = await require(driver).MongoClient.connect(`mongodb://${host}/?directConnection=true`);
  const admin = client.db('admin');
  await admin.command({ replSetInitiate: { _id: 'meteor', members: [{ _id: 0, host }] } });
  while (!(await admin.command({ isMaster: 1 })).ismaster) await new Promise((resolve) => setTimeout(resolve, 200));
  await client.close();
}
initiate().catch((error) => {
  console.error(error);
  process.exit(1);
});
JS
  export MONGO_URL=mongodb://$host/meteor MONGO_OPLOG_URL=mongodb://$host/local
}
