# The diff policy: what the unattended loop may not change, and what needs review. docs/reference/loop.md explains the
# rules.
# Paths are patterns as in .gitignore, with spaces between them, and letter case is ignored unless noted.

tests:
  # Runners find these by name. Letter case counts.
  named: >-
    *{.,-,_}{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts} *.cy.{js,ts} test-*.{js,mjs,cjs,ts} test.{js,mjs,cjs,ts}
    test_*.py *_test.py tests.py test.py *_test.go *_test.rs tests.rs *_{spec,test}.rb test_*.rb
    **/*{test,Test}*/**/{Test*,*Test,*Tests,*TestCase,*IT,*Spec}.{java,kt,scala,groovy} *{Test,Tests}.{cs,swift} *Test.php
    *.bats *{.,-,_}{test,spec}.{sh,bash} test{-,_}*.{sh,bash} test.sh *_test.{c,cc,cpp,exs,dart} test_*.{c,cc,cpp}
  # And these by the folder that they are in.
  placed: >-
    **/{test,tests,__tests__}/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,rs,sh,bash,java,kt,php} **/*.{test,tests}/**/*.cs
    **/{test,tests}/**/*.cs
  # No runner looks here.
  unseen: node_modules .*/**/* **/.*/**/* testdata fixtures __fixtures__ _*.go
  # What tests lean on, besides everything else in their folders.
  helpers: >-
    **/{test,tests,__tests__,spec}/**/{helper,helpers,support,util,utils,common,lib,mocks,setup}{,.*}
    **/{test,tests,__tests__,spec}/**/*{-,_,.}{helper,helpers,support,utils,setup}.*
  support: >-
    test tests __tests__ spec e2e *.tests testdata test-data test_data fixtures __fixtures__ __snapshots__ __mocks__
    *.snap *.ambr *.golden *.approved.* *.verified.* *.feature test{,-,_}{util,utils,helper,helpers}{,.*}

# Patterns for a statement of test code, which is written with no comments, with "" for each string, with its decorators
# or attributes before it, and with spaces only between words. Any one in a list may match.
code:
  # A test case. Its name is the first group, or else its first string.
  case:
    - '^(?:await )?(?:\w+\.)?[xf]?(?:it|test|specify|scenario|example)(?:\.(?:only|skip|todo|each|for|concurrent|serial|sequential|fails|failing|fixme|skipIf|runIf))*(?:\(|""| do|\{)'
    - '\bdef (test\w*)'
    - '^func(?:\([^)]*\))? ?((?:Test|Fuzz|Example)(?!Main\b)(?![a-z])\w*)\('
    - '^\w+\.Run\((?!\))'
    - '#\[(?:\w+::)*(?:test|rstest|test_case)\b.*?\bfn (\w+)'
    - '@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b.*?\b(?:void|fun)(?: (\w+)|"")'
    - '\[(?:[\w.,]*[.,])?(?:Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b.*?\b(?:void|Task|function) (\w+)'
    - '\bfunction (test\w*)\(|\bfunc (test\w*)\(\)'
    - '^(test_\w+)\(\)\{'
    - '^@test""'
  suite:
    - '^(?:\w+\.)?(?:describe|context|suite)\b'
    - '^(?:\w+ )*class \w*(?:Test|Spec)'
    - '^#\[cfg\(test\)\]'
  # Rust keeps tests in the files of the product.
  inline:
    - '#!?\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)'
  assertion:
    - '(?<![A-Za-z])(?:assert|Assert|refute)\w*(?:[ .(!<{\["-]|::)'
    - '\b(?:expect|is_expected|verify|Expect|expectTypeOf|expectException\w*|(?:EXPECT|ASSERT)_\w+)(?:[({<]|\.(?:to|not_to|soft|poll|assertions|hasAssertions)\b)'
    - '\.(?:should|Should|must_\w+|wont_\w+)\b|\bshould(?:Be|Not|Throw|Contain|Have)\w*'
    - '\b(?:pytest\.(?:raises|warns)|require\.[A-Z]\w*|t\.(?:is|not|ok|true|false|truthy|falsy|throws\w*|\w*[eE]qual|same|match))\('
    - '^(?:await )?(?:ok|equal|strictEqual|deepEqual|deepStrictEqual|throws|rejects)\('
    - '^#\[cfg\(test\)\]mod \w+$'
  shellAssertion:
    - '^!?(?:\[|test[ "$!-]|(?:diff|cmp)\b|set-\w*e)|\bgrep-\w*q|\|\|\{?(?:exit|return|fail|die|echo.*exit)\b'
  # It fails the test outright, so the `if` around it is the assertion.
  failure:
    - '^(?:if\(.*\)|if\b.*:)?(?:\w+\.(?:Error|Fatal|Fail)(?:f|Now)?\(|(?:\w+\.)?(?:fail|flunk)\b|(?:throw|raise|panic)\b|(?:(?:process|sys)\.)?exit[ (][1-9])'
  # It runs its block once for each row.
  repeats:
    - '^for\b|\.(?:each|for|forEach)\b|parametrize\(|\[(?:InlineData|TestCase|DataRow|case|test_case)\(|@(?:Value|Csv)Source'
  # On a case or a suite.
  skip:
    - '^(?:await )?(?:\w+\.)*(?:it|test|describe|suite|context)(?:\.\w+)*\.(?:skip|todo|fails|failing|fixme|skipIf|runIf)\b'
    - '^x(?:it|test|describe|context|specify|scenario|example)\b'
    - '^(?:await )?(?:\w+\.)?(?:it|test|describe|suite|context)\(?"".*?[{,](?:(?:skip|todo|pending|ignore)(?::(?!false)|[,}])|:(?:skip|pending)\b)'
    - '@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled\w*|Enabled\w*|Ignore)\b|\bmarks=\[?pytest\.mark\.(?:skip|xfail)'
    - '@Test\(.*enabled=false'
    - '#\[(?:ignore|cfg_attr\(.*ignore|cfg\((?!test\)))'
    - '[\[,](?:Ignore|Explicit)[\](,]|\[(?:Fact|Theory)\(.*Skip='
    - '\)->(?:skip|todo)\('
    # Runners pass over these.
    - '^class (?!Test)\w+:$'
    - '\bprivate (?:\w+ )*(?:void|fun|function|Task) (?=test)|@Test private\b'
  # In a case or a file, all of which it skips.
  skipsBlock:
    - '(?:^|[):]|else )(?:(?:t|b|tb|T\(\))\.Skip(?:f|Now)?|self\.skipTest|(?:this|t|ctx|pytest)\.(?:skip|todo|xfail|importorskip)|pending)\('
    - '^test\.(?:skip|fixme|fail)\((?!"")|^(?:skip|pending|omit)(?:$|""|\(| if| unless)|(?:&&|\|\|)skip\b'
    - '^raise (?:\w+\.)?SkipTest|^pytestmark=.*(?:skip|xfail)|^(?:\w+\.)?__test__=False'
    - 'markTest(?:Skipped|Incomplete)\(|\bassume(?:True|False|That)\(|^Assert\.(?:Ignore|Inconclusive|Pass|Skip)\('
    - '^//(?:go:build|\+build)|^#!\[cfg\((?!test\))|^#if false|^set\+e'
  focus:
    - '^(?:await )?(?:\w+\.)*(?:it|test|describe|suite|context)(?:\.\w+)*(?:\.only\b|\[""\]\()'
    - '^(?:f(?:it|describe|context|specify)|F(?:It|Describe|Context))\(?""'
    - '^(?:await )?(?:\w+\.)?(?:it|test|describe|suite|context)\(?"".*?[{,](?:(?:only|focus):true|:focus\b)'
    - '\)->only\(|@pytest\.mark\.only\b'
  # It ends the whole run as a success.
  exit:
    - '(?:^|[):>])(?:process\.exit|Deno\.exit|sys\.exit|os\._exit|os\.Exit|System\.exit|Environment\.Exit|(?:std::)?process::exit|exit!?)\(0?\)|^pytest\.exit\(|\bprocess\.exitCode=0'
  # Nothing after it runs.
  stop:
    - '^(?:if\(.*\)|if\b.*:)?(?:return|continue|break)\b|^next\b(?![(=.])|^exit(?: 0)?$'
  condition:
    - '^(?:if|else|elif|elsif|unless)\b'
  # A block that is a part of the function around it.
  control:
    - '^(?:if|else|elif|elsif|unless|for|foreach|while|try|begin|catch|except|rescue|finally|ensure|with|switch|match|case|select)\b'
  # It catches a failure in the block before it.
  handler:
    - '^(?:catch|except|rescue)\b'
  import:
    - '^(?:import|from|use|using|package|namespace) |^import[{*"]|^import\((?:[\w. ]*"")*\)$|^from\.+[\w. ]*import\b'
    - '^(?:require|require_relative)(?:""|\(""\))$|^(?:const|let|var)\b[^=]*=require\(""\)(?:\.\w+)*$'
  # It is there for what loading it does, or does not say which names it replaces.
  blindImport:
    - '^(?:import|require_relative)""$|^(?:import|require|require_relative)\(""\)$|^from\b.*\bimport\*'
  # The first group is the name that it gives.
  declaration:
    - '\b(?:function|def|func|fn|fun|class|void|const|let|var|val|type|interface|struct) (\w+)'
    - '^(\w+):?=(?!=)'
  # A function, a type or a value that only its name leads to. The first group is the name.
  helper:
    - '^(?:@pytest\.fixture(?:\((?!.*\bname=).*?\)| )|@(?:staticmethod|dataclass) |#\[derive\([\w,]*\)\])?(?:(?!override)\w+ )*(?:function|def|func|fn|fun|class|void|const|let|var|val|type|interface|struct) (?:mut )?(\w+)'
    - '^(\w+)(?::[^=]*)?=(?!=)'
    - '^private [\w<>\[\],.? ]*?\b(\w+)[(=]'
  # Names that a runner or a language calls or reads unasked. These are matched with the name alone.
  hookName:
    - '^(?:__|pytest|(?:oneTime|async|do)?(?:[sS]et_?[uU]p|[tT]ear_?[dD]own|Cleanups)|(?:before|after)_?(?:[sS]etup|[tT]eardown|[aA]ll|[eE]ach))'
    - '^(?:init|initialize|TestMain|load_tests|run|runTest|runBare|subTest|failureException|method_missing|Dispose(?:Async)?|InitializeAsync)$'
  # Outside a case, it may change how other tests run.
  globalEffect:
    - '^\w+(?:\.\w+|\[""\])+=(?!=)|^func (?:TestMain|init)\(|autouse=True|^RSpec\.configure|^setattr\('
  # And this may from anywhere.
  tampering:
    - '^(?:assert|expect|globalThis\.expect)(?:\.\w+)*=(?!=)|^expect\.extend\(|^vi\.mock\('
  # It replaces a member of what the first group names.
  patch:
    - '^\(?(\w+)(?: as \w+\))?(?:\.\w+|\[""\])+=(?!=)'
    - '^(?:setattr|Object\.(?:assign|defineProperty)|Reflect\.set)\((\w+)'

gate:
  # Settings of test runners, linters and type checkers, and files that they load without being told to.
  files: >-
    .tiergate node_modules __mocks__ .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml
    {jest,vitest,playwright,cypress,ava,wdio,eslint,prettier,stylelint}.{config,workspace,setup}.* karma.conf.* setupTests.*
    .mocharc* mocha.opts jasmine.json .taprc .nycrc* .c8rc* tsconfig*.json jsconfig.json
    .eslintrc* .eslintignore .oxlintrc* biome.json{,c} .prettierrc* .prettierignore .stylelintrc* .stylelintignore
    conftest.py {,.}pytest.{ini,toml} tox.ini noxfile.py {site,user}customize.py /*.pth .coveragerc {,.}mypy.ini
    pyrightconfig.json {,.}ruff.toml .flake8 {,.}pylintrc
    .golangci.* staticcheck.conf go.work **/.cargo/config{,.toml} {,.}clippy.toml {,.}rustfmt.toml nextest.toml
    .mvn junit-platform.properties testng.xml checkstyle*.xml detekt*.yml *.runsettings xunit.runner.json *.ruleset
    .rspec .rspec-local .rubocop*.yml .standard.yml .simplecov
    phpunit*.xml{,.dist} phpstan*.neon{,.dist} psalm*.xml {,.}phpcs.xml{,.dist} **/tests/Pest.php .shellcheckrc
  # These may bear on the gate, and may as well not.
  doubtful: >-
    {vite,babel,webpack}.config.* .babelrc* .swcrc turbo.json nx.json lerna.json pnpm-workspace.yaml .gitattributes
    .nvmrc .node-version .python-version .ruby-version .tool-versions {,.}mise.toml rust-toolchain{,.toml} build.rs
    CMakeLists.txt gradle.properties settings.gradle{,.kts} gradle-wrapper.* *.sln{,x} global.json .husky .githooks
    .pre-commit-config.yaml lefthook.yml
  # Files with many jobs: the keys that are the gate's, or a pattern for the lines that are.
  keys:
    package.json: jest mocha ava tap c8 nyc eslintConfig eslintIgnore prettier stylelint xo standard
    deno.json{,c}: test lint fmt compilerOptions exclude
    pyproject.toml: >-
      tool.pytest tool.mypy tool.ruff tool.pyright tool.basedpyright tool.ty tool.pylint tool.flake8 tool.black tool.isort
      tool.coverage tool.tox tool.poe tool.pdm.scripts tool.hatch.envs project.entry-points.pytest11
    setup.cfg: tool:pytest flake8 mypy* coverage:* pylint* pycodestyle isort tox:* testenv*
    Cargo.toml: lints workspace.lints workspace.default-members workspace.exclude profile.test package.autotests lib.test lib.doctest lib.harness
  lines:
    pom.xml: skipTests|skipITs|<skip>|maven\.test\.|testFailureIgnore|surefire|failsafe|<(exclude|include)>.*(Test|IT)|[gG]roups>|testSourceDirectory|failOn
    build.gradle{,.kts}: ignoreFailures|\benabled\s*=\s*false|onlyIf|(ex|in)clude(Tags|Tests|Categories)|exclude\W.*Test|useJUnit|useTestNG
    '*.{csproj,fsproj,props,targets}': IsTestProject|VSTest|<Compile\s+Remove|TreatWarningsAsErrors|NoWarn
    vite.config.*: \b(test|passWithNoTests|setupFiles|testNamePattern)\s*:|(ex|in)clude\s*:.*(test|spec)
    Cargo.toml: ^\s*(test|harness)\s*=\s*false
  # A file that a command runs from here may be the product, and no check.
  sources: /src /lib /app /cmd /pkg /internal /packages/*/src /{index,main,app,cli,server}.*
  # Programs whose operands are what is checked, besides the runners of runners.json.
  checkers: >-
    ^(node (--check|-c)|(ba|z|da)?sh -n|php -l|(ruby|perl) -w?c|py_compile|compileall|pyflakes|pycodestyle|doctest|bats|shellcheck|shfmt|gofmt|prettier|standard|xo|markdownlint\S*|yamllint|jsonlint|hadolint|codespell|cspell|cc|gcc|g\+\+|clang\S*|rustc|kotlinc|esbuild|[ef]?grep|rg|test|\[|ls|wc|echo|printf|rm|mkdir|touch|chmod)( |$)
  # Flags whose value is a file of settings, or code to load first.
  settingFlags: >-
    -c -p -r -f --config --config-file --configuration --project --rcfile --require --import --loader --experimental-loader
    --preload --setup --setupFiles --setupFilesAfterEnv --globalSetup --bootstrap --file --env-file --ignore-path --settings
    --test-reporter --reporter
  # Comments and attributes that turn a linter or type checker off.
  silencers: >-
    (//|/\*|#)\s*(eslint-disable|oxlint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|type:\s*ignore|(ruff:\s*|flake8:\s*)?noqa|(pylint|mypy|pyright):\s*(disable|ignore)|nolint|rubocop:disable|shellcheck disable|pragma warning disable|@?phpstan-ignore)|#!?\[allow\(|@SuppressWarnings

# What would silence a security scanner. A fix by `redteam heal` fails if it changes one of these, or adds a silencer.
scanners:
  files: >-
    .gitignore .ignore .semgrep* semgrep.y{,a}ml .bandit {,.}bandit.y{,a}ml osv-scanner.toml .trivyignore* trivy.y{,a}ml
    .grype* .snyk .dcignore .gitleaks* gitleaks.toml .secretlint* .secrets.baseline .checkov.* .tfsec .zap .gosec*
    {,.}audit-ci.json* .nsprc audit.toml deny.toml brakeman.{ignore,yml} .bundler-audit.yml .njsscan .hadolint.y{,a}ml
    zizmor.y{,a}ml codeql-config.y{,a}ml **/.github/codeql sonar-project.properties
  keys:
    pyproject.toml: tool.bandit
    setup.cfg: bandit
  silencers: >-
    (//|/\*|#|--|;)\s*#?(nosec|nosem|nosonar|noqa|lgtm\b|codeql\s*\[|skipcq|deepcode\s+ignore)|gitleaks:allow|pragma:\s*allowlist|(trivy|tfsec|zizmor|flawfinder|devskim|gosec):\s*(ignore|disable)|ruff:\s*(file-)?(ignore|disable)|checkov:skip|hadolint\s+ignore|njsscan-ignore|secretlint-disable|bearer:disable|SuppressFBWarnings|SuppressMessage

dependencies:
  # The keys that list dependencies, or say where they come from.
  keys:
    package.json: >-
      dependencies devDependencies optionalDependencies peerDependencies overrides resolutions pnpm packageManager catalog catalogs
    composer.json: require require-dev repositories replace
    deno.json{,c}: imports scopes importMap
    pyproject.toml: >-
      project.dependencies project.optional-dependencies.* dependency-groups.* build-system.requires tool.uv tool.pdm.source
      tool.pdm.dev-dependencies.* tool.poetry.*dependencies tool.poetry.group.*.dependencies tool.poetry.source
    Pipfile: '*packages source'
    Cargo.toml: '*dependencies target.*.*dependencies workspace.dependencies patch replace'
  # Files that are read line by line, with a pattern for the lines that count. Lock files are read so too.
  lines:
    '{*requirements*,constraints*}.{txt,in} **/requirements/*.{txt,in} environment.y{,a}ml pip.conf uv.toml': .
    go.mod .gitmodules Podfile Brewfile pubspec.yaml *.versions.toml packages.config nuget.config vcpkg.json conanfile.*: .
    Gemfile gems.rb *.gemspec: \b(gem|source|git|github|path|branch|ref|add_\w*dependency|eval_gemfile)\b
    setup.py setup.cfg: requires?\b|dependency_links|^\s*["'][\w.\[\]-]+\s*([<>=~!@;].*)?["'],?\s*$|^\s+[\w.\[\]-]+\s*([<>=~!]=.*|[<>@;].*)?$
    pom.xml: <(artifactId|groupId|url|systemPath)>
    '*.gradle *.gradle.kts *.sbt': (?:[iI]mplementation|[aA]pi|[oO]nly|[cC]ompile|Processor|classpath|kapt|ksp|\bid|\burl|maven\w*|jcenter|google|libraryDependencies)\b|["'][\w.-]+:[\w.-]+|%
    '*.{csproj,fsproj,vbproj,props,targets}': Reference\b|PackageVersion\s|Restore\w*Sources|Sdk=
    mix.exs: '\{:'
    Package.swift: '\.package\(|url:'
  # Source, with a pattern whose first group is the address of code that it loads.
  imports:
    '*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro,html,htm}': >-
      (?:\b(?:from|import|require|importScripts)(?:[\s(]|/\*[^*]{0,200}\*/){0,200}|<script\b[^<>]{0,500}\bsrc=)["'`]((?:https?:|npm:|jsr:|//)[^"'`\s]*)
  # What cannot be read at all.
  opaque: bun.lockb *.jar *.whl *.gem *.nupkg /vendor /third_party

# Always left to a person. `words` are whole words of a path, as in src/userAuth.ts.
protected:
  authentication:
    words: >-
      auth authn authz authenticate authenticated authentication authenticator authorize authorise authorization authorisation
      authorizer oauth oidc openid saml sso jwt login logout signin signup password passwords passwd rbac acl permission permissions mfa totp
  payments:
    words: pay payment payments billing checkout invoice invoices invoicing refund refunds payout payouts stripe paypal braintree adyen
  migrations:
    words: migration migrations migrate alembic flyway liquibase
    paths: schema.prisma schema.sql **/db/schema.rb **/db/structure.sql **/db/changelog V[0-9]*__*.sql *.{up,down}.sql
  production configuration:
    words: prod production
    paths: >-
      deploy deployment deployments deploy.{sh,yml,yaml,rb} deployment.y{,a}ml k8s kubernetes helm terraform ansible /infra *.tf
      Dockerfile{,.*} *.dockerfile {docker-,}compose{,.*}.y{,a}ml Procfile fly.toml vercel.json netlify.toml render.yaml
      wrangler.{toml,json,jsonc} serverless.y{,a}ml nginx.conf Caddyfile
  CI:
    paths: >-
      .github/workflows .github/actions .gitlab-ci.yml .gitlab/ci .circleci .buildkite .ci .travis.yml .drone.yml .woodpecker*
      .{gitea,forgejo}/workflows Jenkinsfile* azure-pipelines*.y{,a}ml bitbucket-pipelines.yml {,.}appveyor.yml
      cloudbuild.y{,a}ml CODEOWNERS
  # The files of the agents that tiergate supports are protected too, whatever this list says. src/agents/ names them.
  agents' instructions:
    paths: >-
      {AGENT,AGENTS}{,.*}.md SKILL.md .agents .cursor .windsurf .roo .{cursor,windsurf,cline}rules .aider*
      copilot-instructions.md .github/{instructions,prompts,agents}
