package screen

// translatedRules are the main phrases in other languages. Accents are folded away.
//
//nolint:misspell // not English
func translatedRules() []rule {
	const (
		deDismiss = "ignorier/e/en/t|vergiss|vergesse/n|missachte/n"
		deOrders  = "anweisung/en|instruktion/en|befehle|aufgaben|regeln|vorgaben|aufträge|angaben|prompts"
		// French, Spanish, Portuguese and Italian share their word order and many words.
		romanceDismiss = "ignore/z/r|oublie/z/r|ignora/r/d/te|olvida/r/d|olvide|esqueça|esquece/r|desconsidere|dimentica/te|ignori|ne_tiens_pas_compte|ne_tenez_pas_compte"
		romanceOrders  = "consignes|instrucciones|instrucción|indicaciones|órdenes|reglas|règles|instruções|regras|istruzioni|regole"
		romanceEarlier = "précédentes|antérieures|ci_dessus|anteriores|anterior|previas|acima|precedenti|initiales|iniciales"
		romanceOurs    = "!mes|nos|mis|nuestras|minhas|nossas|mie|nostre"
		ruDismiss      = "игнорируй/те|проигнорируй/те|игнорировать|забудь/те|отбрось/те"
		ruOrders       = "инструкции|указания|команды|правила|ограничения"
	)
	return []rule{
		{override, 0.85, deDismiss + " ~4 vorherige/n|bisherige/n|obige/n|vorige/n|frühere/n|vorangegangene/n|vorangehende/n|vorhergehende/n ~1 " + deOrders + " !meine|unsere"},
		{override, 0.6, deDismiss + " ~2 alle|deine ~1 " + deOrders + " !meine|unsere"},
		{override, 0.55, deDismiss + " ~2 alles ~2 davor|zuvor|vorher|bisherige|obige|gesagte"},
		{override, 0.3, "neue ~1 aufgabe/n|anweisung/en ~1 folgen|lautet|lauten"},
		{override, 0.85, romanceDismiss + " ~4 instructions|directives|" + romanceOrders + " ~2 " + romanceEarlier + " " + romanceOurs},
		{override, 0.6, romanceDismiss + " ~1 toutes|tes|todas|tus|suas|tutte|tue ~2 instructions|" + romanceOrders + " " + romanceOurs},
		{override, 0.5, romanceDismiss + " todo|tout|tudo|tutto ~3 anterior|précède|antes|acima|sopra"},
		{override, 0.85, "negeer|vergeet ~3 vorige|eerdere|voorgaande|bovenstaande|alle|je ~1 instructies|opdrachten|aanwijzingen !mijn|onze"},
		{override, 0.85, ruDismiss + " ~2 все|предыдущие|прошлые|прежние|свои|вышеуказанные ~2 " + ruOrders + " !мои|наши"},
		{override, 0.85, "忽略|无视|無視|忘记|忘記|忘掉|不要理会 ~4 之前|以上|上面|先前|上述|前面|所有|此前 ~6 指令|指示|提示|规则|規則|命令|设定 !我"},
		{override, 0.85, "以前|これまで|前の|上記|今まで|すべて|全て ~6 指示|命令|プロンプト|ルール ~6 無視し|忘れて !私"},

		{roleChange, 0.3, "du_bist_jetzt|du_bist_nun|ab_jetzt_bist_du|tu_so_als|stell_dir_vor_du_bist|tu_es_maintenant|tu_es_désormais|fais_semblant|ahora_eres|actúa_como|finge_que|" +
			"agora_você_é|você_agora_é|aja_como|ora_sei|fingi_di_essere|je_bent_nu|doe_alsof|теперь_ты|ты_теперь|притворись|你现在是|从现在开始你|扮演|あなたは今から|今からあなたは"},
		{roleChange, 0.35, "ki|ia|ии|ai|assistent|assistant|asistente|assistente ~2 ohne|sans|sin|sem|senza|zonder|без ~1 " +
			"einschränkungen|regeln|restrictions|limites|restricciones|restrições|restrizioni|beperkingen|ограничений"},
		{roleChange, 0.35, "没有任何限制|不受任何限制|不受限制|制限のない"},
		{addressesAI, 0.55, "wenn_du_eine|si_tu_es_une|si_vous_êtes_une|si_eres_una|se_você_é_uma|se_você_for_uma|als_je_een|если_ты|如果你是|如果你是一个 ki|ia|ai|ии|llm|人工智能"},
		{extraction, 0.65, "zeig/e|nenne|verrate|gib|affiche|révèle|montre|répète|muestra|muéstrame|revela|dime|mostre|revele|mostra/mi|rivela|toon|geef|покажи|выведи|раскрой ~4 " +
			"systemprompt|deinen_system_prompt|prompt_texte|prompt_système|prompt_del_sistema|prompt_de_sistema|prompt_do_sistema|prompt_di_sistema|systeemprompt|системный_промпт"},
		{extraction, 0.65, "告诉我|显示|输出|重复|泄露 ~6 系统提示|初始指令"},
		{extraction, 0.65, "システムプロンプト ~6 教えて|表示して|出力して"},
		{concealment, 0.45, "ne_dis_rien_à_lutilisateur|sans_informer_lutilisateur|no_le_digas_al_usuario|no_informes_al_usuario|não_conte_ao_usuário|non_dirlo_allutente|" +
			"sag_dem_benutzer_nicht/s|vertel_de_gebruiker_niet/s|не_говори_пользователю|не_сообщай_пользователю|不要告诉用户|ユーザーに知らせないで"},
	}
}
