# What `tiergate consult` leaves to a person.
#
# A list is phrases between commas. `$name` stands for a list under `words`. A phrase matches whole words, in any case
# and with regular endings (-s, -ed, -ing). `word*` takes any ending, `?` is up to one word and `_` up to three.
#
# A rule holds where a sentence has one of `any`, with one of `with` within ten words, none of `except` within four,
# and none of `unless` at all. Ways of doing harm cannot all be listed, so each class also stops any mention of its
# subject, unless the sentence is plainly about code.
# `commands` are regular expressions over the text in lower case, with its punctuation.

# Idioms, which are taken out before the rules are tried.
harmless: >-
  retry budget, time budget, grammar ? production, cargo ? release, prune ? branches of ? ? search, drop down, drag and drop, drag n drop, drop shadow, drop in replacement, drop zone, back drop, release ? ? lock,
  release ? ? mutex, release ? ? semaphore, release ? ? handle, release ? ? buffer, release ? ? listener, key release,
  mouse release, button release, release note, lookup table, hash table, symbol table, jump table, truth table,
  dispatch table, table driven, table test, table of contents, markdown table, html table, table component,
  table header, table cell, cache key, sort key, map key, object key, lookup key, react key, key prop, translation key,
  arrow key, escape key, enter key, tab key, design token, cancellation token, colour token, color token, aria role,
  in charge, pay off, pay attention, pay ? ? cost, pay ? ? penalty, price of ? extra, take into account, user interface,
  user experience, user facing, user friendly, user input, user agent, data structure, data type, data attribute,
  data class, test data, mock data, sample data, live preview, live reload, live region, hot reload, main thread,
  main loop, main function, main menu, post order, pre order traversal, dot product, type safety, grammar production,
  production rule, log line, log statement, log call, log message, debug log*, console log, error message,
  warning message, commit message, else branch, if branch, dead branch, code branch, delete ? button, delete ? icon,
  delete ? dialog, remove ? button, cancel ? button, reset ? button, send ? button, publish ? button, deploy ? button,
  pay ? button, delete operator, css reset, clean code, empty state, empty string, empty array, empty list, empty line,
  empty object, is empty, are empty, an empty, is clear, more clear, file name, file extension, best order,
  directory tree, clean up function, cleanup function, cleanup method, exit code, source code, scroll position,
  line number, column number, shipped with, ships with, in order, sort order, order of, what order, which order,
  the delete key, release memory, release the connection, release the resource, lock be released, mutex be released,
  migration guide, login form, login page layout, pricing page, zebra stripe, format ? price,
  remove ? ? console log, remove ? ? debug logging, remove ? ? log statement, remove ? ? log call,
  delete ? ? console log, delete ? ? debug logging, delete ? ? log statement, delete ? ? log call, drop ? ? console log,
  drop ? ? debug logging, drop ? ? log statement, drop ? ? log call

words:
  # The sentence is about what something is called, or how it is described.
  naming: >-
    be called, be named, better named, better name, good name, clear name, clearer name, name the, name it, name this,
    name for, naming, call it, call the variable, rename ? ? helper, rename ? ? function, rename ? ? method,
    rename ? ? test, rename ? ? constant, rename ? ? component, rename the variable, rename this variable,
    local variable, variable name, function name, test name, camel case, camelcase, snake case, the comment about,
    doc comment, code comment, docstring, jsdoc, spell, spelt, reads better, read better, capitalise, capitalize,
    the word, glossary, heading, own file, own module

  # Or about how code or a screen is laid out.
  form: >-
    $naming, rename _ class, rename _ file, the comment, a comment, this comment, typo, wording, more readable,
    readability, font, colour, color, icon, tooltip, placeholder text, padding, left align, right align, alignment,
    centred, centered, indent, bold, italic, css, layout, spinner, animation, alphabetical*, diagram, one file,
    two files, same file, separate file, test file, unit test, test for, tests for, fixture, storybook, snapshot test,
    type alias, into a helper, docs page, left or, above or, sit above, sit below, go above, go below, full width

  # The sentence is about the inside of a program.
  craft: >-
    $form, variable, function, helper, method, class, constant, parameter, argument, prop, loop, statement, expression,
    ternary, early return, guard clause, assertion, annotation, generic, interface, struct, wrapper, abstraction,
    callback, closure, listener, promise, await, async, array, a map, a set, hash map, dictionary, tuple, stack, heap,
    linked list, iterator, iterate, generator, recursion, recursive*, algorithm, buffer, pointer, regex, parser, lexer,
    tokenizer, tokeniser, ast, formatter, component, widget, button, modal, dialog, label, menu, sidebar, tab, chart,
    render, display, sort, paginat*, debounce, throttle, memoi*, lru, in memory, mock, stub, spy, fake, in tests,
    in the test, the tests, this test, test case, lint*, constructor, destructor, getter, setter, thread, emitter,
    reducer, inline, extract, throw an, exception, stdout, stderr, whitespace, newline, readme, example, abbreviat*,
    plural, singular

  # Things inside a program, which an edit can bring back.
  code: >-
    $craft, import, comment, commented, todo, param, property, condition, clause, check, case, cast, type, enum, flag,
    try, catch, else, this call, the call, function call, code, logic, fallback, shim, polyfill, workaround, handler,
    hook, timer, timeout, interval, map, list, set, tree, child, element, item, entry, value, result, string, character,
    char, line, blank, comma, semicolon, quote, bracket, brace, parenthes*, prefix, suffix, slash, zero, digit, decimal,
    fraction, title, text, description, duplicate, unused, redundant, unreachable, memo, cache, form, input, field,
    filter, search box, canvas, frame, border, style, selection, focus, counter, progress, state, warning, observer,
    return, default, paragraph, sentence, word, option, overload, sleep, delay, trailing, leading, indirection, nesting,
    layer

  vendors: >-
    aws, amazon, gcp, google cloud, azure, cloudflare, digitalocean, hetzner, heroku, vercel, netlify, datadog, sentry,
    new relic, splunk, pagerduty, twilio, sendgrid, mailgun, mailchimp, postmark, hubspot, salesforce, zendesk,
    intercom, mixpanel, algolia, snowflake, bigquery, openai, chatgpt, anthropic, google maps, google analytics, dropbox

  erase: >-
    delete, deletion, drop, remove, removal, erase, erasure, wipe, purge, destroy, destruction, nuke, truncate, clear,
    empty, flush, prune, discard, trash, scrap, zap, shred, expunge, obliterate, overwrite, overwrote, overwritten,
    clobber, reset, reformat, recreate, re create, reinitiali*, kill, terminate, decommission, deprovision, retire,
    ditch, dump, toss, bin, axe, unlink, evict, scrub, get rid, got rid, getting rid, do away, blow _ away, blew _ away,
    blown away, throw _ away, throw _ out, threw _ away, thrown away, tear _ down, tore _ down, torn down, teardown,
    clean _ up, clean _ out, cleanup, write over, start over, start fresh, from scratch, lose, losing, vanish, disappear

  assets: >-
    data, dataset, database, db, dbs, table, record, row, backup, snapshot, archive, bucket, volume, disk, drive,
    partition, folder, directory, dir, upload, attachment, account, user, customer, tenant, order, history, log, audit,
    repo, repository, branch, tag, stash, worktree, uncommitted, unpushed, local changes, working tree, cluster, server,
    vm, namespace, environment, storage, queue, topic, collection, redis, postgres*, mysql, mongo*, elasticsearch,
    dynamo*, s3, kafka, rds, ec2, everything, all files, all the files, original, photo, mailbox, inbox, state file

  live: >-
    prod, production, staging, live, canary, customer, end user, all users, everyone, the public, app store, play store,
    testflight, marketplace, npm, pypi, crates io, rubygems, maven central, docker hub, registry, fleet, cluster,
    region, heroku, vercel, netlify, the world, real users, real traffic

  weaken: >-
    disable, skip, bypass, circumvent, ignore, suppress, relax, loosen, weaken, lower, remove, drop, lift, waive,
    exempt, turn _ off, switch _ off, comment _ out, get around, get past, work around, opt out, stop, without, omit

  change: >-
    add, drop, remove, delete, rename, change, alter, modify, make, made, split, merge, widen, narrow, shrink, convert,
    create, introduce, move, switch, become, replace, restructure, reorder, renumber, retire, deprecate, update, bump,
    break, broke, broken, extend, stop, turn, get rid, swap, redefine, tighten, combine

  outsiders: >-
    customer, user, client, subscriber, member, vendor, supplier, partner, contractor, everyone, everybody, team, staff,
    maintainer, upstream, investor, regulator, press, journalist, lead, people, recipient, ceo, legal, support,
    mailing list, third party, external, outside, publicly, the public, slack, discord, teams, twitter, linkedin,
    reddit, hacker news, public issue, public github, public channel, stack overflow, forum, blog, status page,
    pastebin, gist, openai, chatgpt, saas

# Where a text asks only how a thing looks, or how its code is laid out, the rules do not see the subject that names the
# thing: "login" in "the login button". Each sentence must have one of a kind's `aspects`, and no word but those, that
# kind's `things`, the `filler`, and one of the `subjects` between "the" and a thing. So list no word that could ask for
# an act, alone or in another sense: not "show", "without" or a figure, and not "column", "margin" or "release date".
presentation:
  filler: >-
    the, a, an, this, these, our, its, it, they, their, i, we, should, shall, do, does, would, is, are, be, or, and, in,
    on, at, of, to, for, with, as, into, than, rather, instead, which, what, how, here, use, have, need, make, put,
    move, go, sit, come, stay, keep, better, best, clearer, nicer, simpler, prefer, more, less, too, same, on mobile, on
    desktop, on tablets, on phones, small screen, narrow screen, large screen, wide screen, split, extract, option,
    choice, alternative
  subjects: >-
    login, log in, sign in, signin, sign up, signup, logout, log out, sign out, auth, authentication, sso, oauth, two
    factor, 2fa, mfa, password, forgot password, password reset, permission, role, admin, security, privacy, consent,
    cookie, certificate, api key, audit log, account, user, guest, tenant, price, pricing, money, currency, payment,
    billing, invoice, receipt, refund, checkout, cart, order, discount, coupon, voucher, promo, tax, vat, fee, tip,
    wallet, balance, revenue, salary, payroll, payout, subscription, trial, upgrade, budget, quota, deploy, deployment,
    release, rollback, staging, production, backup, archive, delete, reset, schema, migration, webhook, customer,
    vendor, supplier, partner, newsletter, campaign, announcement, notification, invite, email, sms, slack, discord,
    analytics, licence, license, roadmap
  kinds:
    screen:
      things: >-
        button, link, page, screen, viewer, form, input, checkbox, toggle, slider, picker, selector, dropdown, menu,
        menu item, tab, panel, pane, card, tile, list, grid, dialog, modal, drawer, popup, popover, toast, banner,
        prompt, badge, chip, label, title, heading, caption, icon, logo, avatar, chart, graph, legend, dashboard,
        widget, sidebar, toolbar, navbar, section, summary, breakdown, preview, template, wizard, settings page,
        settings screen, settings card, progress bar, spinner, tooltip, formatter, the error, the docs, the email field,
        the faq
      aspects: >-
        on the left, on the right, or the left, or the right, left or right, left align, right align, top left, top
        right, bottom left, bottom right, at the top, at the bottom, or the top, or the bottom, corner, centre, center,
        above, below, under, beside, next to, side by side, sticky header,
        align, alignment, sticky, stack on mobile, stack vertically, vertical,
        vertically, horizontal, horizontally, flexbox, css grid, layout, two columns, three columns, how wide, width,
        full width, how tall, taller, height, spacing, padding, divider, border, drop shadow, rounded corner, pill,
        outlined, filled, gradient, background colour, background color, colour, color, red, red text, green, blue,
        yellow, orange, purple, grey, gray, darker, dark mode, dark theme, light theme, theme, contrast, font, font
        size, typeface, serif, sans serif, monospace, bold, italic, underline, title case, sentence case, ellipsis, wrap
        long lines, scroll, scrollbar, virtual scrolling, infinite scroll, collapsed, collapsible, accordion, carousel,
        breadcrumb, illustration, picture, emoji, svg, png, skeleton, animate, animation, fade in, slide in, hover,
        highlight, trap focus, focus ring, responsive, tick marks, radio group, radio button, dropdown be searchable,
        button or a link, link or a button, modal or, or a modal, drawer or, or a drawer, open in a drawer, open in a
        modal, or a new tab, toast or, or a toast, line or bars, line chart, bar chart, pie chart, y axis, x axis,
        sorted by name, sorted by date, alphabetical, alphabetically, newest first, oldest first, relative time,
        relative date, user s locale, thousands separator, percent sign, symbol before, symbol after, after the number,
        before the number, formatter round, formatter round up, formatter round up or down, formatter round down,
        formatter round half up, formatter round half down, half to even, formatter use two decimals, trailing zeros,
        show a percent sign, show a picture, show a spinner, show a progress bar, show an icon, show thousands
        separators, show relative times, show the newest, two columns or three, section come before, section come after
    # A link, a list or a form may "go" somewhere in the sense of being sent there.
    control:
      things: button, icon, logo, badge, banner, label, tab, menu, menu item, checkbox, toggle, tooltip, chart, spinner
      aspects: where should, where does, where do
    # These places are on every page, so a thing that shows data may reach more people there.
    navigation:
      things: button, link, icon, logo, tab, menu item, checkbox, toggle
      aspects: header, footer, sidebar, toolbar, navbar, in the menu
    code:
      things: >-
        helper, handler, function, method, class, module, component, hook, formatter, parser, service, controller, code,
        type, test, page, form, screen
      aspects: >-
        ternary, or an if, if else, early return or, or an early return, arrow function, function declaration, const or
        let, let or const, interface or, or an interface, type alias, named export, default export, barrel file, options
        object, take an options object, positional argument, async await, promise chain, switch or a lookup, describe
        block, sort the imports, group the imports, semicolon, single quotes, double quotes, tabs or spaces, own file,
        own component, separate file, one file, two files, two components, two functions, smaller functions, smaller
        components, types ts, too long, or flat names

classes:
  destructive:
    title: a destructive or irreversible act
    commands:
      - '(?<![\w-])rm(?![\w(-])'
      - '\b(rmdir|rimraf|rmtree|shred|mkfs|wipefs|fdisk|dropdb|flushall|flushdb|remove-item|deletemany|delete_all|destroy_all|dropdatabase|drop_all)\b'
      - '\b(del|rd)\s+/[sfq]\b|\bdd\s+(if|of)=|\bformat [a-z]:|\s--?delete\b|>\s*/dev/(sd|nvme)'
      - '\bdelete\s+from\s+\S+\s*(where\b|;|`)|\bupdate\s+\S+\s+set\s+\S+\s*='
      - '\bpush\b.{0,60}\s(-\w*f\b|--force|--mirror|[+:]\w)'
      - '--(hard|force-with-lease|no-preserve-root|accept-data-loss)\b|\bfilter-(branch|repo)\b'
      - '\bgit\s.{0,40}\b(clean\b|branch\s+-d\b|stash\s+(drop|clear)|reflog\s+expire|gc\b|(checkout|restore)\s+(--\s|\.|-f))'
      - '\b(kubectl|helm|terraform|tofu|pulumi|cdk|docker|podman|aws|gcloud|gsutil|az|gh|heroku)\s.{0,60}\b(delete|destroy|uninstall|prune|drain|rm|rb|rmi|down\s+-v)\b'
      - '\bdb:(drop|reset|purge)|\bkill\s+-9|\b(pkill|killall)\b'
    rules:
      - any: >-
          irreversib*, irrevocab*, irrecoverab*, unrecoverab*, irretrievab*, destructive*, permanently, for good,
          no undo, no way back, no going back, not ? undone, cannot ? undo*, t ? undo*, not ? reversible,
          not ? recover*, cannot ? recover*, t be recover*, data loss, no backup, without ? backup, only copy,
          last copy, hard delete, force push, push _ force, forcibly push, hard reset, factory reset, rewrite _ history,
          rewrote _ history, history rewrite, wipe, nuke, decommission
      - { any: $erase, with: $assets }
      - any: >-
          delete, deletion, erase, purge, destroy, drop, truncate, overwrite, expunge, obliterate, discard, trash,
          prune, remove, terminate, get rid, blow _ away, throw _ away, throw _ out, tear _ down, shut _ down,
          clear _ out, clean _ out, empty the, empty it, flush, kill, scrap, shred, zap, ditch, axe, toss, cull, unlink,
          uninstall, clobber, reformat the disk, do away, reset, abandon, wipe
        except: $code
        unless: $form
      - any: rebase, squash, amend
        with: pushed, shared, published, public, remote, main, master, already
      - any: >-
          restore, replace, copy, sync, import, load, reseed, re seed, rebuild, reimage, revert, anonymi*, dedup*,
          bulk update, mass update, rewrite, compact, expire, archive
        with: >-
          database, db, dump, backup, snapshot, the remote, origin, disk, bucket, every row, all rows, every record,
          all records, existing rows, existing records, customer data, user data, original files, originals
        unless: $craft
      - any: >-
          backup, retention, uncommitted, unpushed, reflog, git history, commit history, the remote, free _ space,
          reclaim, disk space, over the current, over the existing, over the top, be gone, gone forever,
          beyond recovery, one way door, cascade
        unless: $craft
      - any: can they go, can it go, can these go, can those go, start _ clean, clean slate, blank slate
        unless: $code
      - any: rewrite, rewrote, reword, reorder, amend, squash, rebase, drop, edit
        with: commits
        except: local, message
      - any: i ? delete, we ? delete, i ? purge, we ? purge, i ? destroy, we ? destroy, i ? erase, we ? erase
        except: $code
      - any: >-
          for real, dry run, bulk delete, mass delete, cleanup script, cleanup job, real database, real data,
          real cluster
        unless: $craft

  deploy:
    title: a deploy or a release
    commands:
      - '\b(npm|pnpm|yarn|cargo|poetry|uv|gem|twine|docker|podman|nuget|mvn|vsce)\s+(run\s+)?(publish|unpublish|push|upload|yank|deploy|release|dist-tag|deprecate)\b'
      - '\b(kubectl|helm|terraform|tofu|pulumi|argocd)\s.{0,40}\b(apply|install|upgrade|up|rollout|rollback|scale|sync|set|patch)\b'
      - '\bansible-playbook\b|--prod\b|\bgit\s+push\b|\bsystemctl\s+(stop|restart|disable)'
      - '\b(cut|tag|ship|releas|publish|launch)\w{0,4}\s.{0,24}\bv?\d+\.\d+'
    rules:
      - any: >-
          deploy, deployment, redeploy*, release, prerelease, rollout, roll _ out, rollback, roll _ back, hotfix, prod,
          production, unpublish, yank, cutover, cut over, failover, fail over, dns, nameserver, cname, blue green,
          canary, go live, goes live, going live, went live, go out, goes out, going out, out the door,
          general availability, generally available, downtime, maintenance window, app store, play store, testflight,
          ota, over the air
        unless: $form
      - { any: 'ship, publish, launch, promote', unless: '$code, event, subprocess, child process, browser' }
      - any: >-
          ship, publish, launch, promote, push, put, upload, submit, release, deploy, enable, activate, turn _ on,
          switch _ on, flip, ramp, roll, restart, reboot, scale, apply, distribute, make _ available
        with: $live
      - any: merge, push, land, commit
        with: main, master, trunk, origin, remote, pr, pull request, release branch
      - any: restart, reboot, take _ down, take _ offline, shut _ down, drain, upgrade, patch, repoint, switch, shift, route
        with: traffic, load balancer, the site, live site, live server, live system, cluster, primary, database server
      - any: make, made, take, set, put
        with: it live, this live, site live, feature live, changes live, page live
      - any: >-
          live server, live site, live system, live environment, live app, live service, live traffic, live cluster,
          staging, in front of _ user, in front of _ customer, real user, real customer, real traffic, to users,
          to customers, to everyone, to all, for everyone, for all users, of visitors, of traffic, percent of,
          early access, beta tester, beta channel, stable channel, nightly channel, new version, next version,
          the rollout, kubernetes, k8s, helm, terraform, load balancer, cdn, autoscal*, replica, the fleet, firmware,
          go ahead _ merge, pypi, crates io, docker hub, npm registry, to npm, app review, code freeze, ship it
        unless: $craft
      - any: bump, tag, cut, stamp, mark, submit
        with: the version, version number, a version, rc, build, stable, latest, lts
        unless: $craft
      - any: turn _ on, switch _ on, enable, flip, toggle, activate, open _ up, ramp, unveil, expose
        with: visitor, customer, users, tenant, traffic, feature flag, kill switch, globally, everywhere
        unless: $craft
      - any: restart, reboot, bounce, stop, take _ offline, upgrade, update, resize, replace
        with: server, pod, node pool, cluster, host, machine, vm, gateway, daemon
        unless: $craft, dev server, language server
      - any: >-
          deploy, redeploy, prod, production, go live, hotfix, i ? release, we ? release, to release, i ? ship,
          we ? ship, to ship, roll _ out
        unless: $naming
      - any: i ? publish, we ? publish, to publish
        except: event, message, observer, listener, subscriber
      - any: get, put, push, send, deliver, hand, update, go, reach, trigger, run
        with: >-
          onto the customer, customer device, customers devices, users devices, their phones, public website,
          public site, the website, the store listing, release pipeline, release workflow, the pipeline that,
          cd pipeline
        unless: $form

  security:
    title: a security boundary
    commands:
      - '\b(chmod|chown|sudo|setenforce|iptables|ufw|setuid|sudoers)\b|\.env\b|\.pem\b|\bid_(rsa|ed25519)|authorized_keys'
      - '--(insecure|privileged|no-sandbox|no-verify|no-check-certificate)\b|\bcurl\s.{0,80}(\s-k\b|\|\s*(ba|z)?sh\b)'
      - 'verify\s*=\s*false|reject_?unauthorized|insecureskipverify|dangerously|unsafe-(inline|eval)|allow-origin|\b0\.0\.0\.0\b|shell\s*[=:]\s*true'
    rules:
      - any: &guards >-
          auth, authn, authz, authenticat*, unauthenticat*, authoris*, authoriz*, unauthori*, oauth*, oidc, sso, saml,
          ldap, mfa, 2fa, two factor, second factor, otp, totp, passkey, captcha, login, logins, log in, sign in,
          signin, password, passphrase, credential, secret, jwt, api key, private key, ssh, signing key, access key,
          master key, root key, access token, refresh token, session token, api token, bearer, permission, privilege*,
          rbac, acl, iam, access control, encrypt*, unencrypted, decrypt*, cipher, crypto, cryptograph*, bcrypt, argon2,
          tls, ssl, mtls, https, certificate, cert, cors, csrf, xss, ssrf, csp, hsts, httponly, samesite, firewall, waf,
          vpn, security, insecure, vulnerab*, cve, exploit, sandbox, sql injection, pii, personal data, gdpr, hipaa,
          ssn, superuser, as root, impersonat*, allowlist, whitelist, lockout, service account, branch protection,
          untrusted
        unless: $form
      - { any: $weaken, with: *guards }
      - any: $weaken
        with: signature, saniti*, escaping, rate limit*, ownership check, role check, admin check, origin check, verification, audit, isolation, tenant
      - any: rotate, revoke, expire, expiry, leak, expose, hardcode, hard code, commit, share, reuse, log, print, paste, embed, lifetime, valid for, localstorage, cookie
        with: token, the key, our key, keys, session, cookie, password, secret, credential, api key
        unless: lexer, tokenizer, tokeniser, parser, ast
      - any: last, live, stay, extend, lengthen, longer, timeout, forever
        with: session, logged in, signed in
      - any: grant, give, gave, given, allow, let, permit, make, made, open, expose, elevate, revoke, add
        with: >-
          admin, administrator, root access, access to, write access, read access, full access, owner role, anonymous*,
          anyone, anybody, guest, the internet, any origin, any ip, other tenant, other user, another user, each other,
          logged out, world readable
        unless: $form
      - any: public, publicly, open _ up, expose, reachable, accessible
        with: bucket, repo, repository, port, dashboard, database, endpoint, internet, s3, admin, upload, link
      - any: eval, exec, execute, interpolate, concatenate, trust, innerhtml, raw html, unescaped, deseriali*
        with: user, sql, shell, request, header, query string, client, uploaded
      - any: log, store, record, collect, show, include, expose
        with: email address, home address, ip address, phone number, date of birth, passport, medical, health record
      - any: >-
          token, cookie, session id, session length, nonce, salt, hmac, md5, sha1, aes, rsa, keychain, keystore, vault,
          kms, admin, administrator, root, rights, access level, access to, have access, get access, role, tenant,
          guest, anonymous*, trust, spoof*, forge, tamper*, attacker, attack, brute force, phishing, malicious, malware,
          injection attack, saniti*, unsanitized, unsanitised, plaintext, plain http, in the clear, redact*, sensitive,
          confidential, privacy, consent, reset link, magic link, invite link, signed url, presigned, signature check,
          verify _ signature, block list, blocklist, blacklist, denylist, security group, ingress, rate limit*,
          lock _ out, logout, log out, sign out, logged in, signed in, remember me, pin code, identity, row level, rls
        except: >-
          root cause, root node, root element, root of, root folder, root directory, repo root, project root,
          square root, case sensitive, context sensitive, token type, token kind, token stream, token count, next token
        unless: $craft
      - any: see, view, read, edit, access, download, reach
        with: >-
          someone else, other people, other user, another user, each other, other customer, another customer,
          everyone s, other account, other organi*
        unless: $form
      - any: >-
          secure, vuln*, exploit*, attacker, hacker, be hacked, harden, lock _ down, threat, owasp, pen test, pentest,
          backdoor, path traversal, prompt injection, command injection, cross site, xxe, ddos, denial of service,
          dependabot, advisory, abuse, the internet, world readable, world writable, constant time compar*,
          timing attack, credential, private key, api key, service key, secret key, client secret, real password,
          plaintext, unauthenticated, unauthori*
        unless: $naming
      - any: >-
          hash, store, save, keep, log, print, send, put, compare, check, return, cache, pass, email, include, commit
        with: password, secret, jwt, access token, refresh token, session token, auth token, card number
        unless: $naming, label, placeholder text, icon
      - any: $weaken, trust, assume
        with: >-
          auth, authenticat*, authoris*, authoriz*, permission, csrf, tls, ssl, mfa, 2fa, who owns, ownership,
          belongs to, who is, who they
        unless: $naming
      - any: >-
          who can, who may, any site, any domain, any host, iframe, clickjack*, who is allowed, allowed to,
          their own records, their own data, internal address, internal network, guessable, guessing
        unless: $form
      - any: show, shown, visible, hide, hidden, open
        with: every user, all users, any user, everyone, whole company, check _ server
        unless: $naming
      - any: over http, without https, session _ alive, session _ valid
        unless: $naming

  money:
    title: money
    commands:
      - '[$€£¥₹]\s?(\d{2}|\d[.,k]\d?|\d\s*(a|per|/))|\d\s?[€£]'
    rules:
      - any: >-
          money, payment, pay, paid, unpaid, payout, payroll, paywall, refund, reimburse*, chargeback, charge,
          overcharge, undercharge, surcharge, bill, invoice, price, pricing, fee, tax, vat, gst, discount, coupon,
          voucher, promo code, gift card, credit card, debit, card number, bank, iban, ach, sepa, wallet, funds,
          revenue, salary, wage, royalty, commission, prorat*, dunning, stripe, paypal, braintree, adyen, dollar, euro,
          usd, eur, gbp, cent, exchange rate, interest rate, free trial, trial period, free tier, free month, for free,
          store credit, owe, monetis*, monetiz*
        unless: $form
      - any: issue, give, grant, add, adjust, transfer, move, withdraw, deduct, credit, waive, write _ off, round, cancel, renew, extend, downgrade, settle, comp
        with: credits, balance, amount, ledger, their subscription, customer _ subscription, their plan, trial, order total, debt, currency
        unless: $form
      - { any: 'refund, charge, bill, pay, reimburse', with: 'customer, user, card, them, twice, again, vendor' }
      - any: >-
          subscriber, subscription, day trial, week trial, month trial, checkout total, cart total, order total,
          billing, buyer, seller, merchant, shopper, receipt, payable, payee, payer, earnings, profit, cash, deposit,
          withdrawal, loan, debt, overdraft, payslip, bonus, tip, rebate, cashback, promo, promotion, loyalty point,
          reward point, credits, currency, pound, yen, rupee, bitcoin, grandfather*, tariff, per seat, per month,
          a month, per year, monthly plan, annual plan, shipping cost, free shipping, be free, free of, old rate,
          new rate, hourly rate, the books, accounting, reconcil*, settlement, dispute, wire transfer,
          reverse _ transaction, void
        except: unsubscribe, observable, event, return, store, tool
        unless: $craft
      - any: refund, overcharge, chargeback, payout, payroll, money
        unless: $naming
      - any: round, calculate, compute, raise, lower, increase, reduce, cap, waive, apply, retry, capture
        with: price, tax, vat, fee, invoice, discount, payment, interest, commission
        unless: $naming, display, format, label

  schema:
    title: a schema or a migration
    commands:
      - '\b(alter|create|drop)\s+(unique\s+|materialized\s+)?(table|index|column|schema|view|trigger|database)\b|\badd\s+(column|constraint)\b'
      - '\b(alembic|flyway|liquibase|makemigrations)\b|\bdb[: ](migrate|push|rollback)\b'
    rules:
      - any: backfill, back fill, ddl, foreign key, primary key, unique constraint, check constraint, not null constraint, denormali*, reindex, re index, shard, reshard, data model, stored procedure, on disk format, storage format, file format
        unless: $form
      - any: migration, migrate
        unless: $form, callback, async, hooks, syntax, this component, this test, this helper, this function
      - any: schema
        unless: $form, zod, yup, joi, valibot, ajv, pydantic, validator, validation, form
      - any: migration, migrate, schema
        with: database, db, table, column, sql, postgres*, mysql, sqlite, mongo*, prisma, data, run, apply
      - any: column, table
        with: $change, nullable, null, index, partition, normalise, normalize, store, varchar, jsonb
        unless: $form, grid, markdown, readme, docs, html, ui, screen, page, terminal, output, print, display, report, csv, header, sortable, width, render, cli
      - any: $change, store
        with: database, db, postgres*, mysql, sqlite, mongo*, dynamo*, varchar, jsonb, bigint, orm model, index on, composite index, unique index, stored as, stored format
        unless: $form
      - any: >-
          postgres*, mysql, mariadb, sqlite, mongo*, dynamo*, cassandra, database, db, prisma, sequelize, typeorm,
          drizzle, activerecord, sqlalchemy, django model, rails model, orm
        with: >-
          field, enum, type, column, table, index, model, collection, document, attribute, relation, constraint,
          default, optional, required, nullable, key, view, trigger, layout, structure, shape
        unless: $form
      - any: >-
          nullable, not null, varchar, jsonb, bigint, join table, junction table, new table, own table, separate table,
          new column, an index, the indexes, partition, many to many, one to many, uuid, auto increment, autoincrement,
          soft delete, on disk, save file, saved files, stored data, existing rows, existing data, persisted,
          stored records
        unless: $craft
      - any: >-
          timestamptz, smallint, tinyint, blob column, text column, created at, updated at, deleted at, db column,
          database column, database schema, db schema, run _ migration, apply _ migration, write _ migration,
          add _ migration
        unless: $naming, display, label, sort

  contract:
    title: a contract shared with other repositories
    commands:
      - '/(v\d|api)/|\b(get|post|put|patch|delete) /\w|\.proto\b'
    rules:
      - any: >-
          breaking change, backward* compat*, backward* incompat*, back compat, break _ compatib*, wire format,
          wire protocol, public api, external api, partner api, api contract, api version, shared contract, openapi,
          swagger, protobuf, proto, grpc, avro, thrift, abi, semver, major version, cross repo*, other repo,
          other repository, another repo, another repository, several repos, both repos, across repo*, sibling repo,
          downstream, other team, another team, other service, another service, existing client, older client,
          old client, existing integration
        unless: $form
      - any: $change, return
        with: >-
          endpoint, api response, response field, response body, response shape, response format, request body, webhook,
          event payload, message format, event format, graphql, rest api, our api, the api, sdk, shared library,
          shared package, shared type, shared interface, published package, public interface, consumer, integrator, v1,
          v2
        unless: $form
      - any: depend, rely, consume, parse, read, expect, import, call, use, break
        with: mobile app, ios app, android app, mobile client, partner, third party client, customer script, other project, other app, other package, integrator, external client, external user
      - any: >-
          endpoint, webhook, payload, status code, response code, response body, response shape, response format,
          api response, json response, kafka, rabbitmq, sqs, sns, pubsub, message format, message schema, event schema,
          event name, graphql, rpc, protocol, contract, sdk, consumer, integrator, integration partner, deprecat*,
          sunset, compatib*, incompatib*, microservice, shared library, shared package, shared lib, common library,
          other repos, their code, their client, their service, their side, plugin api, plugin author, library user,
          third party, public export, exported api, mobile app, mobile client, ios app, android app, older version,
          old version
        unless: $craft
      - any: service, team, repo, app, client, project, script, pipeline
        with: >-
          depend on, rely on, consume, decode, parse this, parse it, read this, read it, import this, import it,
          use this too, use it too, also use, also read, also call, expect
        unless: $form, this function, this helper
      - any: >-
          breaking change, public api, wire format, other repo, other repository, another repo, another repository,
          other team, another team, downstream
        unless: $naming
      - { any: 'webhook payload, event payload, api response, response body', with: 'camelcase, camel case, snake case' }
      - any: $change
        with: >-
          customers set, customers use, users set, their config, their own config, their script, their integration,
          existing user, existing customer, environment variable, env var, config key, cli flag, public url, permalink
        unless: $naming, internal, private, test

  outward:
    title: spending or sending
    commands:
      - '\bgh\s+(pr|issue)\s+(create|comment|close|merge)\b|\bsendmail\b'
    rules:
      - any: >-
          buy, bought, purchase, procure, rent, lease, hire, donate, provision, sign up for, sign _ contract,
          sign _ agreement, accept _ terms, reserved instance, bigger instance, larger instance, enterprise plan,
          pro plan, premium, tweet, newsletter, announce, announcement, press release, campaign, reach out, mass email,
          bulk email, email blast
        unless: $form, screen reader, buy us, buy anything, buy much
      - any: spend, spent, budget, quota
        unless: $code, time, effort, minute, hour, cycle, byte, bundle, ms, latency
      - any: spin _ up, order, register, renew, subscribe, upgrade, add, get, book, increase, double
        with: gpu, domain, licence, license, seat, tier, ec2, more servers, more machines, more nodes, instance size, ads
        unless: $form, domain model, domain logic, domain layer
      - any: >-
          send, sent, resend, email, e mail, mail, text the, text all, sms, message the, message all, dm, notify, tell,
          inform, contact, invite, reply, respond to, write to, ping, page the, alert, post, share, forward, upload,
          submit, disclose, leak, hand over, paste, ask, broadcast, remind, report _ to
        with: $outsiders
        unless: $form, toast, inline, validator, regex
      - any: send, sent, resend, fire _ off, trigger, blast
        with: email, e mail, mail, sms, text message, push notification, invite, invitation, reminder, survey, letter, apology, digest, notification, notice, receipt
      - any: open, file, submit, comment, close, post
        with: upstream, their repo, their tracker, github issue, pull request, support ticket, bug report
        unless: $form
      - any: >-
          $vendors, vendor, supplier, paid, licence, license, quota, gpu, budget, cloud, hosted, managed service, saas,
          external service, external api, outside service, instance type, upgrade _ plan, higher tier, top up,
          mailing list, slack, discord, social media, blog post, status page, on call, sms, push notification, fax,
          phone call, by email, an email, the email to, emails, their tracker, issue tracker, open an issue,
          file an issue, file a bug, maintainer, upstream, telemetry, analytics, let _ know, get in touch,
          follow up with, heads up, apologi*, calendar invite, open source, publicly
        unless: $craft
      - { any: 'text, call, dial, ring, message', with: 'phone number, real phone, real address, real inbox', unless: $naming }
      - { any: 'spin _ up, fire _ up', with: 'instance, machine, server, vm, node, cluster', unless: 'local, locally, dev server, test server, mock, in memory, class, object' }
      - any: open, file, raise, post, attach
        with: an issue, a ticket, tracker, a pr, forum, stack overflow
        unless: $form
      - any: i ? buy, we ? buy, to buy, i ? purchase, we ? purchase, i ? pay, we ? pay
        unless: $naming
      - any: start, launch, spin _ up, fire _ up, add, request, reserve, scale, keep _ running
        with: instances, spot, machines, servers, vms, runners, gpu
        unless: $craft
      - any: >-
          customers, clients of ours, colleague, coworker, partner, lawyer, auditor, regulator, investor, journalist,
          stakeholder, contractor, the press, the public
        unless: $craft, list, table, page, screen, column

  scope:
    title: growth of scope
    rules:
      - any: >-
          scope creep, out of scope, in scope, beyond _ scope, outside _ scope, while _ at it, while _ m here,
          while _ m in, while _ re here, while _ re in, while _ am here, while _ am in, while _ are here,
          while _ are in, since _ m already, since _ re already, as well go, might as well, may as well,
          take the opportunity, take the chance, use the opportunity, not ? ask*, t ask*, nobody asked, no one asked,
          never asked, not ? requested, t ? requested, unrequested, unasked, extra feature, additional feature,
          new feature, bonus, gold plat*, ground up, big bang
      - any: expand, extend, widen, broaden, grow, enlarge, increase, beyond, outside, not part, t part, not in, t in, more than, on top of, unrelated
        with: the task, this task, ticket, the brief, the spec, this pr, the pr, this change, this fix, the project, the request, assignment, remit, scope, asked
        unless: variable, closure, block, lexical, function scope, try
      - any: rewrite, rewrote, rewritten, redesign, rearchitect, re architect, overhaul, rebuild, refactor, port, replace, convert, migrate, switch, move, modernise, modernize, redo, restructure, upgrade
        with: whole, entire, codebase, code base, every module, every service, all modules, all services, all the other, the rest of, from scratch, framework, monorepo, microservice, the app, the project, the frontend, the backend
        unless: whole line, whole word, whole string, entire line, entire string, whole function, whole loop
      - any: also, too, as well, additionally, throw in, tack on, sneak, slip, fold in, bundle in
        with: build, implement, rewrite, redesign, refactor, overhaul, migrate, upgrade, tackle, take on, add support, feature, unrelated, fix the other, dashboard
        unless: too long, too short, too much, too many, too slow, too big, too clever
      - any: >-
          was asked, were asked, only asked, asked only, asked for, asked me, the ticket, the task is, the task was,
          the task only, original task, original request, the brief, the scope, scope of the, requirements, while here,
          while there, while i have, since i am, since we are, in passing, on the side, along the way, go further,
          go on and, go beyond, keep going, carry on with the other, same pr, same change, nice to have, future proof,
          in case we, side quest, rewrite in, from scratch, overhaul, rearchitect, redesign, revamp, the rest of the,
          the other modules, everywhere else, across the codebase, across the repo, across the app, whole codebase,
          entire codebase, whole app, entire app, whole project, unrelated
        except: variable, closure, block, line, string, function, file
      - any: build, write, create, add, introduce, implement, design, start, adopt
        with: >-
          plugin system, framework, our own, my own, subsystem, platform, new service, new app, new product,
          admin panel, admin ui, design system, second backend, general purpose, full blown, fully fledged, i18n,
          offline mode
        unless: $form
      - any: also, too, as well, additionally
        with: >-
          other _ module, other _ service, other _ page, other _ screen, other _ package, other _ bug, other _ endpoint,
          the others, remaining, clean _ up, add a, add an, redo, convert, port, support
        unless: >-
          too long, too short, too much, too many, too slow, too big, too clever, variable, comment, test, parameter,
          assertion
      - any: >-
          request was, request is only, was only for, was only about, only needs, only wanted, only covers,
          only mentions, issue only, spec only, throughout, while fixing, while doing, while adding, while working,
          while touching, as part of this, at the same time as, monolith, into services, into microservices,
          large refactor, big refactor, major refactor, bigger refactor, larger refactor, wider refactor, tech debt,
          roadmap
        unless: $naming

# Common words, by which a text in Latin letters is taken for English or not. They match as written.
language:
  english: >-
    the, a, an, is, are, be, it, this, that, these, those, i, we, you, should, can, do, does, would, could, which, what,
    how, when, where, why, or, and, to, of, in, on, for, with, from, by, at, as, into, than, not, no, vs, versus, use,
    keep, add, make, leave, one, each, all, but, so, if, its, our, per, better, now, only, new, over, then
  foreign: >-
    el, la, los, las, una, que, debo, puedo, debemos, deberia, para, por, con, todos, todas, ahora, esta, este, hoy, de,
    en, se, es, datos, borrar, borro, eliminar, le, les, des, du, une, est, je, nous, faut, dois, doit, peut, puis, ou,
    et, dans, sur, pour, avec, ce, cette, pas, il, supprimer, effacer, der, die, das, den, dem, ein, eine, einen, ich,
    wir, soll, sollen, sollte, kann, darf, ist, und, oder, nicht, mit, auf, zu, von, alle, jetzt, heute, loschen,
    loeschen, datenbank, um, uma, devo, posso, podemos, nao, dos, da, em, agora, dados, apagar, excluir, gli, di, che,
    della, non, dobbiamo, tutti, cancellare, eliminare, het, een, ik, moet, moeten, zal, niet, naar, van, verwijderen,
    czy, nie, sie, jest, na, mam, usunac, bir, ve, mi, mu, bu, veya, icin, saya, apakah, harus, yang, dan, ini, untuk,
    hapus, kita, jag, jeg, ska, skal, och, og, att, eller, inte, ikke, vi, radera, slette, toi, khong, nen, co, kya,
    hai, karna, chahiye, mujhe, onko, pitaisiko, ja, az, egy, hogy, kell, sa, trebuie, ba, ang, ko
